#include "api/relay.h"

#include <deque>

#include "api/errors.h"
#include "api/methods.h"
#include "base/random_id.h"
#include "base/wire.h"

namespace watchkv::api {
namespace {

using replication::MemberId;

constexpr std::size_t kMostUnanswered = 1024;
// Responses are acknowledged in lots of this size.
constexpr std::size_t kCreditBytes = 64 << 10;
constexpr auto kRelayRetry = std::chrono::milliseconds(20);

}  // namespace

// One client's call. Each attempt to reach a leader has an id of its own.
class Relay::Passage final : public net::CallHandler {
 public:
  Passage(Relay& relay, const Method& method, net::Call& call)
      : relay_(relay), context_(relay.context_), method_(method), call_(call) {
    Abandon();
  }
  ~Passage() override {
    Abandon();
    relay_.passages_.erase(id_);
  }

  void OnStep(MemberId from, RelayStep step) {
    if (from != target_) return;
    if (step.has_response()) return OnResponse(std::move(*step.mutable_response()));
    target_ = 0;
    const RelayStep::Finish& finish = step.finish();
    if (finish.misdirected() && !begun_) return Retry();
    if (finish.misdirected()) return Interrupt();
    call_.Finish({static_cast<absl::StatusCode>(finish.code()), finish.message()});
  }

  void OnStanding() {
    const node::Standing& standing = context_.standing;
    if (standing.cut_off) return GiveUp(Refusal::kNoLeader);
    if (target_ == 0) return Begin();
    if (standing.leader == 0 || standing.term == term_) return;
    if (repeatable()) return Retry();
    // A leader that has handed over can still finish what it began. One that is gone cannot.
    if (!retry_.running()) retry_.Start(elections(1), [this] { Interrupt(); });
  }

  void OnPeerLost(MemberId peer) {
    if (peer == target_) Interrupt();
  }

 private:
  bool repeatable() const { return method_.venue == Venue::kLeaderRepeatable; }
  bool unary() const { return !method_.descriptor->server_streaming(); }
  std::chrono::milliseconds elections(int count) const {
    return std::chrono::milliseconds(count * context_.node.timing().election);
  }

  void OnMessage(std::string_view message) override {
    if (std::exchange(asked_, true) && !method_.descriptor->client_streaming()) return;
    if (const absl::Status room = call_.Keep(message.size()); !room.ok()) return call_.Finish(room);
    unanswered_.emplace_back(message);
    if (unanswered_.size() >= kMostUnanswered) call_.PauseReading();
    if (!patience_.running()) AwaitAnswer();
    if (target_ == 0) return Begin();
    Tell([&](RelayStep& step) { step.set_request(unanswered_.back()); });
  }

  void OnHalfClose() override {
    half_closed_ = true;
    if (target_ == 0) return Begin();
    if (method_.descriptor->client_streaming()) Tell([](auto& step) { step.set_half_close(true); });
  }

  void OnWritable() override {
    if (target_ == 0 || untaken_bytes_ < kCreditBytes) return;
    Tell([this](RelayStep& step) { step.set_taken_bytes(std::exchange(untaken_bytes_, 0)); });
  }

  void OnDrain() override {
    if (!unary()) call_.Finish(ForClient(Refuse(Refusal::kStopping)));
  }

  bool awaits_request() const override {
    return !asked_ && !method_.descriptor->client_streaming();
  }

  void Begin() {
    const node::Standing& standing = context_.standing;
    if (!call_.open() || (unanswered_.empty() && !half_closed_)) return;
    if (standing.cut_off) return GiveUp(Refusal::kNoLeader);
    if (standing.leader == 0 || retry_.running()) return;
    target_ = standing.leader;
    term_ = standing.term;
    Tell([this](RelayStep& step) {
      RelayStep::Open& open = *step.mutable_open();
      open.set_path(method_.path());
      open.set_certificate_name(std::string(call_.certificate_name()));
      for (const char* name : {"token", "authorization"}) {
        (*open.mutable_metadata())[name] = call_.metadata(name);
      }
    });
    for (const std::string& request : unanswered_) {
      Tell([&](RelayStep& step) { step.set_request(request); });
    }
    if (half_closed_) Tell([](RelayStep& step) { step.set_half_close(true); });
  }

  void OnResponse(std::string response) {
    begun_ = !repeatable();
    untaken_bytes_ += response.size();
    if (!unanswered_.empty()) {
      call_.Release(unanswered_.front().size());
      unanswered_.pop_front();
    }
    unanswered_.empty() ? patience_.Cancel() : AwaitAnswer();
    // A second header is merged into the first, so the client sees which member it has called.
    if (method_.descriptor->output_type()->FindFieldByName("header")) {
      state::AppendHeader(response, 0, context_.origin);
    }
    call_.Send(std::move(response));
    if (unary()) {
      target_ = 0;
      return call_.Finish(absl::OkStatus());
    }
    if (call_.writable()) OnWritable();
    if (unanswered_.size() <= kMostUnanswered / 2) call_.ResumeReading();
  }

  // This member's own node may be stuck, and then nothing else would tell the client to move.
  void AwaitAnswer() {
    patience_.Start(elections(3), [this] {
      const bool slow_by_nature = !repeatable() && target_ != 0;
      if (slow_by_nature || !call_.writable()) return AwaitAnswer();
      GiveUp(Refusal::kNoLeader);
    });
  }

  // The leader may or may not have acted.
  void Interrupt() { repeatable() ? Retry() : GiveUp(Refusal::kLeaderChanged, /*sent=*/true); }

  void GiveUp(Refusal why, bool sent = false) {
    const bool unknown = !repeatable() && unary() && (sent || target_ != 0);
    call_.Finish(ForClient(Refuse(unknown ? Refusal::kTimedOut : why)));
  }

  void Retry() {
    Abandon();
    retry_.Start(kRelayRetry, [this] { Begin(); });
  }

  void Abandon() {
    if (target_ != 0) Tell([](RelayStep& step) { step.set_cancel(true); });
    target_ = 0;
    untaken_bytes_ = 0;
    relay_.passages_.erase(id_);
    relay_.passages_[id_ = relay_.last_id_ += kMostLoops] = this;
  }

  void Tell(absl::FunctionRef<void(RelayStep&)> fill) {
    replication::PeerMessage message;
    message.mutable_relay()->set_call(id_);
    fill(*message.mutable_relay());
    context_.node.Tell(target_, std::move(message));
  }

  Relay& relay_;
  Context& context_;
  const Method& method_;
  net::Call& call_;
  std::uint64_t id_ = 0;
  // Zero between attempts.
  MemberId target_ = 0;
  replication::Term term_ = 0;
  std::deque<std::string> unanswered_;
  std::size_t untaken_bytes_ = 0;
  bool asked_ = false;
  bool half_closed_ = false;
  // It has had a response that a repeat would not take up from.
  bool begun_ = false;
  net::Timer retry_{context_.loop};
  net::Timer patience_{context_.loop};
};

// The ids are far from those of this member's last run, of which a leader may still have calls.
Relay::Relay(Context& context, std::size_t loop_number)
    : context_(context), last_id_(RandomId() * kMostLoops + loop_number) {}

std::unique_ptr<net::CallHandler> Relay::Open(const Method& method, net::Call& call) {
  return std::make_unique<Passage>(*this, method, call);
}

void Relay::OnStep(MemberId from, RelayStep step) {
  const auto found = passages_.find(step.call());
  if (found != passages_.end()) found->second->OnStep(from, std::move(step));
}

std::vector<Relay::Passage*> Relay::All() const {
  std::vector<Passage*> all;
  all.reserve(passages_.size());
  for (const auto& [id, passage] : passages_) all.push_back(passage);
  return all;
}

void Relay::OnStanding() {
  for (Passage* passage : All()) passage->OnStanding();
}

void Relay::OnPeerLost(MemberId peer) {
  for (Passage* passage : All()) passage->OnPeerLost(peer);
}

}  // namespace watchkv::api
