#include "node/node.h"

#include <future>

#include "base/log.h"
#include "base/random_id.h"

namespace watchkv::node {
namespace {

using replication::MemberId;
using replication::PeerMessage;
using std::chrono::milliseconds;

constexpr auto kLinger = std::chrono::microseconds(250);
constexpr milliseconds kTickAlone{1000};
constexpr int kTicksPerHeartbeat = 4;
constexpr milliseconds kHandOverPatience{2000};
// What an entry or a bundle may have beyond its largest request.
constexpr std::size_t kPeerMessageSlackBytes = 256 << 20;

}  // namespace

Node::Node(net::EventLoop& loop, Replica& replica, Owner& owner, Options options)
    : loop_(loop),
      replica_(replica),
      owner_(owner),
      options_(std::move(options)),
      timing_(replica.consensus().timing()),
      participant_(replica, *this, owner, options_.self, RandomId()),
      network_({loop, options_.tls}, replica.identity(), timing_,
               options_.max_request_bytes + kPeerMessageSlackBytes, *this,
               [&consensus = replica.consensus()] {
                 const replication::Membership& committed = consensus.applied_membership();
                 return replication::PeerNetwork::View{&committed, &consensus.membership(),
                                                       consensus.leader(),
                                                       consensus.position().term() > 1};
               }),
      catch_up_(loop, replica, participant_, [this] { TurnSoon(); }) {}

void Node::Start() {
  owner_.OnState(replica_.store().window(), replica_.Announce());
  while (participant_.Turn()) {
  }
  for (net::LinkListener* listener : options_.listeners) {
    listener->Start([this](std::unique_ptr<net::Link> link) { network_.Accept(std::move(link)); });
  }
  loop_.Post([this] { Tick(); });
  thread_ = StartThread("node", [this] { loop_.Run(); });
}

void Node::Stop() {
  if (!thread_.joinable()) return;
  loop_.Post([this] {
    while (participant_.Turn()) {
    }
    loop_.Stop();
  });
  thread_.join();
}

void Node::HandOver() {
  const Standing now = standing();
  if (now.leader != id() || replication::CountVoters(*now.members) == 1) return;
  const auto moved = std::make_shared<std::promise<bool>>();
  Change({MemberChange::Kind::kMoveLeader},
         [moved](const auto& outcome) { moved->set_value(outcome.ok()); });
  auto outcome = moved->get_future();
  // The thread may be stuck on the disk, or the successor stopping too.
  if (outcome.wait_for(kHandOverPatience) == std::future_status::ready && outcome.get()) {
    LogInfo("handed the leadership over");
  }
}

Standing Node::standing() const {
  Standing standing = participant_.standing();
  if (stalled_) {
    standing.leader = 0;
    standing.cut_off = true;
  }
  return standing;
}

void Node::Submit(Bundle bundle) {
  replica_.stats().waiting_bytes += bundle.weight();
  replica_.stats().pending += bundle.callbacks.size();
  loop_.Post([this, bundle = std::move(bundle)]() mutable {
    pace_.Begin();
    if (!participant_.Propose(std::move(bundle))) return TurnNow();
    linger_.Start(kLinger, [this] { TurnNow(); });
    if (answer_is_imminent()) loop_.StayAwakeFor(kLinger);
  });
}

void Node::AwaitFresh(OnFresh done) {
  loop_.Post([this, done = std::move(done)]() mutable {
    participant_.AwaitFresh(std::move(done));
    TurnNow();
  });
}

void Node::Change(MemberChange change, OnChanged done) {
  loop_.Post([this, change = std::move(change), done = std::move(done)]() mutable {
    participant_.Change(std::move(change), std::move(done));
    TurnNow();
  });
}

void Node::Tell(MemberId to, PeerMessage message) {
  loop_.Post([this, to, message = std::move(message)]() mutable {
    if (to == id()) return owner_.OnMessage(to, std::move(message));
    if (!network_.Send(to, message)) owner_.OnPeerLost(to);
  });
}

void Node::Send(MemberId to, const PeerMessage& message) { network_.Send(to, message); }

void Node::SendCheckpoint(MemberId to, replication::Term term) {
  catch_up_.Send(network_, to, term);
}

void Node::OnPeerMessage(MemberId from, PeerMessage& message) {
  if (message.has_relay() || message.has_snapshot_keys()) {
    return owner_.OnMessage(from, std::move(message));
  }
  participant_.Receive(from, message);
  TurnSoon();
}

void Node::OnPeerLost(MemberId peer, bool silenced) {
  owner_.OnPeerLost(peer);
  if (!silenced) return;
  participant_.LoseContact(peer);
  catch_up_.OnSilenced(peer);
}

void Node::OnCheckpointOffer(const replication::Hello& hello, std::unique_ptr<net::Link> link) {
  catch_up_.Receive(hello, std::move(link));
}

void Node::Tick() {
  ++turns_;
  Turn();
  network_.Tick(replica_.consensus().now());
  const milliseconds busy(
      std::max<replication::Milliseconds>(timing_.heartbeat / kTicksPerHeartbeat, 1));
  tick_.Start(has_peer_port() ? busy : kTickAlone, [this] { Tick(); });
}

// While this thread is held up, by the disk or a huge delete, it hears nobody. Counting that time
// would have it suspect a leader whose heartbeats are only waiting to be read.
void Node::AdvanceClock() {
  const auto elapsed = std::chrono::floor<milliseconds>(net::Clock::now() - clock_read_at_);
  clock_read_at_ += elapsed;
  const auto counted = alone() ? elapsed : std::min(elapsed, milliseconds(timing_.heartbeat));
  participant_.Advance(counted.count(), UnixMilliseconds());
}

void Node::TurnNow() {
  if (std::exchange(turn_now_, true)) return;
  loop_.AtEndOfTurn([this] {
    turn_now_ = false;
    Turn();
  });
}

void Node::TurnSoon() {
  if (std::exchange(turn_soon_, true)) return;
  loop_.Post([this] {
    turn_soon_ = false;
    TurnNow();
  });
}

void Node::Turn() {
  linger_.Cancel();
  AdvanceClock();
  if (participant_.Turn()) TurnSoon();
  if (pace_.End(alone()) && answer_is_imminent()) loop_.StayAwakeFor(Pace::kShortPause);
}

}  // namespace watchkv::node
