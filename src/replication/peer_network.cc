#include "replication/peer_network.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"
#include "base/wire.h"

namespace watchkv::replication {
namespace {

// Bulk waits while this much is queued on a link. Far past it, the link is given up.
constexpr std::size_t kBacklogBytes = 2 << 20;
constexpr std::size_t kHopelessBytes = 64 << 20;
constexpr std::size_t kLargestHello = 64 << 10;
// Callers that have not said who they are.
constexpr std::size_t kMostInbound = 4 * kMaxMembers;
constexpr Milliseconds kRefusalLogInterval = 10'000;

}  // namespace

// The link that carries our messages to one member.
class PeerNetwork::Outbound final : public net::LinkHandler {
 public:
  Outbound(PeerNetwork& network, MemberId id) : network_(network), id_(id) {}

  void SetUrls(const google::protobuf::RepeatedPtrField<std::string>& urls) {
    if (std::ranges::equal(urls, urls_)) return;
    urls_.assign(urls.begin(), urls.end());
    if (link_) OnClosed(absl::UnavailableError("its address has changed"));
  }

  void Tick() {
    const Milliseconds now = network_.now_;
    if (!link_) return now >= due_at_ ? Dial() : void();
    if (now - heard_at_ > network_.patience()) return OnClosed(absl::UnavailableError("no answer"));
    if (!welcomed_ || now < due_at_) return;
    due_at_ = now + network_.timing_.election / 2;
    link_->Send({});
  }

  void Dial() {
    if (link_ || urls_.empty()) return;
    url_ = urls_[attempts_++ % urls_.size()];
    heard_at_ = network_.now_;
    link_ = network_.dialer_.Call(url_, HelloTo(), *this);
  }

  Hello HelloTo() const { return MakeHello(network_.self_, *network_.view_().committed, id_); }
  net::Link* link() const { return link_.get(); }
  bool welcomed() const { return welcomed_; }
  const std::string& url() const { return url_; }

  void OnClosed(const absl::Status& why) override {
    link_.reset();
    welcomed_ = false;
    due_at_ = network_.now_ + network_.timing_.heartbeat;
    if (const std::string cause(why.message()); std::exchange(trouble_, cause) != cause) {
      LogWarning(fmt::format("cannot reach member {} at {}: {}", Name(), Escape(url_), cause));
    }
    network_.host_.OnPeerLost(id_, /*silenced=*/false);
  }

 private:
  std::string Name() const { return Describe(*network_.view_().latest, id_); }

  void OnDrained() override { network_.host_.OnRoom(); }

  void OnMessage(std::string_view message) override {
    heard_at_ = network_.now_;
    if (welcomed_) return;
    const Welcome welcome = ParseWelcome(message);
    const Welcome::Verdict verdict = welcome.verdict();
    if (verdict == Welcome::ACCEPTED) {
      welcomed_ = true;
      --attempts_;
      trouble_.clear();
      LogInfo(fmt::format("reached member {} at {}", Name(), Escape(url_)));
      return network_.host_.OnRoom();
    }
    // A member of a working cluster does not stop for one stranger at a peer's address, nor for a
    // peer that has been forced to be a cluster of its own.
    const View view = network_.view_();
    const bool we_are_the_stranger = welcome.has_leader() && !view.ever_had_leader;
    const bool led_by_another = view.leader != 0 && view.leader != id_;
    if ((verdict == Welcome::REMOVED && !led_by_another) || verdict == Welcome::LOST_DISK ||
        (verdict == Welcome::OTHER_CLUSTER && we_are_the_stranger)) {
      network_.host_.OnExpelled(
          Remedy(verdict, network_.self_.member_id(), "the member at " + Escape(url_)));
    }
    OnClosed(absl::UnavailableError(Escape(welcome.reason())));
  }

  PeerNetwork& network_;
  const MemberId id_;
  std::vector<std::string> urls_;
  std::size_t attempts_ = 0;
  std::string url_;
  std::unique_ptr<net::Link> link_;
  bool welcomed_ = false;
  Milliseconds heard_at_ = 0;
  // For the next dial, or the next sign of life.
  Milliseconds due_at_ = 0;
  // What was logged last.
  std::string trouble_;
};

// A link that another member has dialled.
class PeerNetwork::Inbound final : public net::LinkHandler {
 public:
  Inbound(PeerNetwork& network, std::unique_ptr<net::Link> accepted)
      : link(std::move(accepted)), heard_at(network.now_), network_(network) {
    link->SetMaxMessageBytes(kLargestHello);
    link->SetHandler(*this);
  }

  // On a slow network one message may take long, so any bytes are a sign of life, both ways.
  void Tick() {
    const Milliseconds now = network_.now_;
    if (!hello || std::exchange(received_, link->received_bytes()) == link->received_bytes())
      return;
    heard_at = now;
    if (now < next_answer_ || link->unsent_bytes() > 0) return;
    next_answer_ = now + network_.timing_.election / 4;
    link->Send({});
  }

  std::unique_ptr<net::Link> link;
  // Set once it has been admitted.
  std::optional<Hello> hello;
  bool refused = false;
  Milliseconds heard_at;
  std::optional<Milliseconds> removed_at;

 private:
  void OnClosed(const absl::Status&) override { network_.Drop(*this); }

  void OnMessage(std::string_view bytes) override {
    if (refused) return;
    if (!hello) {
      Hello first;
      return wire::Parse(bytes, first) ? network_.Admit(*this, first) : network_.Drop(*this);
    }
    if (bytes.empty()) return;
    PeerMessage message;
    if (!wire::Parse(bytes, message)) return network_.Drop(*this);
    network_.host_.OnPeerMessage(hello->from(), message);
  }

  PeerNetwork& network_;
  std::uint64_t received_ = 0;
  Milliseconds next_answer_ = 0;
};

PeerNetwork::PeerNetwork(Dialer dialer, const internal::Identity& self, Timing timing,
                         std::size_t max_message_bytes, Host& host,
                         absl::AnyInvocable<View() const> view)
    : dialer_(dialer),
      self_(self),
      timing_(timing),
      max_message_bytes_(max_message_bytes),
      host_(host),
      view_(std::move(view)) {}

PeerNetwork::~PeerNetwork() = default;

Milliseconds PeerNetwork::patience() const {
  return std::max<Milliseconds>(timing_.until_cut_off(), 2000);
}

void PeerNetwork::Accept(std::unique_ptr<net::Link> link) {
  if (inbound_.size() >= kMostInbound) {
    const auto nameless = std::ranges::find_if(inbound_, [](auto& one) { return !one.hello; });
    if (nameless == inbound_.end()) return;
    Drop(*nameless);
  }
  inbound_.emplace_back(*this, std::move(link));
}

void PeerNetwork::Admit(Inbound& inbound, const Hello& hello) {
  const View view = view_();
  if (ShowsOwnLoss(hello, self_)) {
    host_.OnExpelled(Remedy(Welcome::LOST_DISK, self_.member_id(),
                            "member " + Describe(*view.latest, hello.from())));
  }
  Welcome welcome = Judge(hello, self_, *view.committed);
  welcome.set_has_leader(view.leader != 0);
  const bool accepted = welcome.verdict() == Welcome::ACCEPTED;
  if (accepted && hello.purpose() == Hello::CHECKPOINT) {
    host_.OnCheckpointOffer(hello, std::move(inbound.link));
    return Drop(inbound);
  }
  inbound.link->Send(welcome.SerializeAsString());
  if (!accepted || hello.purpose() != Hello::MESSAGES) {
    if (!accepted && now_ >= next_refusal_log_) {
      next_refusal_log_ = now_ + kRefusalLogInterval;
      LogWarning("refused a peer: " + welcome.reason());
    }
    // Closing at once, with its messages unread, could lose it the answer. It hangs up itself.
    inbound.refused = true;
    return;
  }
  const auto earlier = std::ranges::find_if(
      inbound_, [&](const Inbound& one) { return one.hello && one.hello->from() == hello.from(); });
  if (earlier != inbound_.end()) Drop(*earlier);
  inbound.hello = hello;
  inbound.link->SetMaxMessageBytes(max_message_bytes_);
  UpdateAddresses();
  // It is up, so there is no need to wait for the next attempt.
  outbound_.at(hello.from())->Dial();
}

void PeerNetwork::Drop(Inbound& inbound) {
  const MemberId from = inbound.hello ? inbound.hello->from() : 0;
  inbound_.remove_if([&inbound](const Inbound& one) { return &one == &inbound; });
  if (from != 0) host_.OnPeerLost(from, /*silenced=*/true);
}

void PeerNetwork::UpdateAddresses() {
  const View view = view_();
  std::map<MemberId, const google::protobuf::RepeatedPtrField<std::string>*> wanted;
  for (const Inbound& inbound : inbound_) {
    if (inbound.hello) wanted[inbound.hello->from()] = &inbound.hello->peer_urls();
  }
  for (const Membership* members : {view.committed, view.latest}) {
    for (const Member& member : members->members()) wanted[member.id()] = &member.peer_urls();
  }
  wanted.erase(self_.member_id());
  std::erase_if(outbound_, [&wanted](const auto& one) { return !wanted.contains(one.first); });
  for (const auto& [id, urls] : wanted) {
    std::unique_ptr<Outbound>& outbound = outbound_[id];
    if (!outbound) outbound = std::make_unique<Outbound>(*this, id);
    outbound->SetUrls(*urls);
  }
}

void PeerNetwork::Tick(Milliseconds now) {
  now_ = now;
  for (auto next = inbound_.begin(); next != inbound_.end();) {
    Inbound& inbound = *next++;
    inbound.Tick();
    // A removed member is told so when it calls again. It gets a moment to answer its clients.
    if (inbound.hello && !inbound.removed_at &&
        WasRemoved(*view_().committed, inbound.hello->from())) {
      inbound.removed_at = now;
    }
    if (now - inbound.heard_at > patience() ||
        now - inbound.removed_at.value_or(now) > timing_.moment()) {
      Drop(inbound);
    }
  }
  UpdateAddresses();
  for (const auto& [id, outbound] : outbound_) outbound->Tick();
}

bool PeerNetwork::Send(MemberId to, const PeerMessage& message) {
  const auto found = outbound_.find(to);
  if (found == outbound_.end() || !found->second->link()) return false;
  Outbound& outbound = *found->second;
  if (outbound.link()->unsent_bytes() > kHopelessBytes + max_message_bytes_) {
    outbound.OnClosed(absl::UnavailableError("it does not take what it is sent"));
    return false;
  }
  message.SerializeToString(&buffer_);
  outbound.link()->Send(buffer_);
  if (buffer_.capacity() > 4 * kBacklogBytes) buffer_ = std::string();
  return true;
}

bool PeerNetwork::HasRoom(MemberId to) const {
  const auto found = outbound_.find(to);
  return found != outbound_.end() && found->second->welcomed() &&
         found->second->link()->unsent_bytes() < kBacklogBytes;
}

void PeerNetwork::Flush() {
  for (const auto& [id, outbound] : outbound_) {
    if (outbound->link()) outbound->link()->Flush();
  }
}

std::unique_ptr<net::Link> PeerNetwork::CallForCheckpoint(MemberId to, Term term,
                                                          net::LinkHandler& handler) {
  const auto found = outbound_.find(to);
  if (found == outbound_.end() || !found->second->welcomed()) return nullptr;
  Hello hello = found->second->HelloTo();
  hello.set_purpose(Hello::CHECKPOINT);
  hello.set_term(term);
  return dialer_.Call(found->second->url(), hello, handler);
}

}  // namespace watchkv::replication
