#include "api/relay_host.h"

#include <deque>

#include "api/errors.h"
#include "api/methods.h"

namespace watchkv::api {
namespace {

// Responses that the client's member has not passed on.
constexpr std::size_t kUntakenBytes = 256 << 10;
constexpr std::size_t kMostGuests = 1 << 20;

}  // namespace

// The client's member keeps to the limits on its requests.
class RelayHost::Guest final : public net::Call {
 public:
  Guest(RelayHost& host, Key key, RelayStep::Open opening)
      : host_(host), key_(std::move(key)), opening_(std::move(opening)) {}

  void Start() {
    Context& context = host_.context_;
    method_ = FindMethod(opening_.path());
    term_ = context.coordinator.term();
    if (!method_ || method_->venue == Venue::kHere) return Finish(Invalid("not a relayed method"));
    if (term_ == 0) return Finish(ForClient(Refuse(Refusal::kNotLeader)));
    if (host_.guests_.size() > kMostGuests) {
      return Finish(ForClient(Refuse(Refusal::kTooManyRequests)));
    }
    handler_ = method_->open(context, *this);
  }

  void Take(RelayStep step) {
    if (!open_) return;
    if (step.has_cancel()) return Close();
    if (!step.has_taken_bytes()) {
      waiting_.push_back(std::move(step));
      return Deliver();
    }
    untaken_bytes_ -= std::min<std::size_t>(step.taken_bytes(), untaken_bytes_);
    if (writable()) handler_->OnWritable();
  }

  // A handler is never destroyed during one of its own callbacks.
  void Close() {
    if (!std::exchange(open_, false)) return;
    host_.context_.loop.AtEndOfTurn([this, alive = shared_from_this()] { handler_.reset(); });
    host_.guests_.erase(key_);
  }

  void Send(std::string message) override {
    if (!open_) return;
    if (Outdated()) return Finish(absl::OkStatus());
    untaken_bytes_ += message.size();
    Tell([&](RelayStep& step) { step.set_response(std::move(message)); });
    // The response says it all.
    if (!method_->descriptor->server_streaming()) Close();
  }

  void Finish(const absl::Status& status) override {
    if (!open_) return;
    Tell([&](RelayStep& step) {
      RelayStep::Finish& finish = *step.mutable_finish();
      finish.set_code(static_cast<int>(status.code()));
      finish.set_message(std::string(status.message()));
      finish.set_misdirected(Outdated() || status == ForClient(Refuse(Refusal::kNotLeader)));
    });
    Close();
  }

  std::string_view metadata(std::string_view name) const override {
    const auto found = opening_.metadata().find(std::string(name));
    return found == opening_.metadata().end() ? std::string_view() : found->second;
  }
  std::string_view certificate_name() const override { return opening_.certificate_name(); }
  bool open() const override { return open_; }
  bool writable() const override { return open_ && untaken_bytes_ < kUntakenBytes; }
  absl::Status CheckRoom() const override { return absl::OkStatus(); }
  absl::Status Keep(std::size_t) override { return absl::OkStatus(); }
  void Release(std::size_t) override {}
  void PauseReading() override { paused_ = true; }
  void ResumeReading() override {
    paused_ = false;
    Deliver();
  }

 private:
  // Whatever the coordinator has said since, such as that a lease is unknown, was not a leader's.
  bool Outdated() const {
    return method_ && method_->venue == Venue::kLeaderRepeatable &&
           term_ != host_.context_.coordinator.term();
  }

  void Deliver() {
    if (std::exchange(delivering_, true)) return;
    for (; open_ && !paused_ && !waiting_.empty(); waiting_.pop_front()) {
      const RelayStep& step = waiting_.front();
      step.has_request() ? handler_->OnMessage(step.request()) : handler_->OnHalfClose();
    }
    delivering_ = false;
  }

  void Tell(absl::FunctionRef<void(RelayStep&)> fill) {
    replication::PeerMessage message;
    message.mutable_relay()->set_call(key_.second);
    fill(*message.mutable_relay());
    host_.context_.node.Tell(key_.first, std::move(message));
  }

  RelayHost& host_;
  const Key key_;
  const RelayStep::Open opening_;
  const Method* method_ = nullptr;
  replication::Term term_ = 0;
  std::deque<RelayStep> waiting_;
  std::size_t untaken_bytes_ = 0;
  bool open_ = true;
  bool paused_ = false;
  bool delivering_ = false;
  std::unique_ptr<net::CallHandler> handler_;
};

RelayHost::~RelayHost() = default;

void RelayHost::OnStep(replication::MemberId from, RelayStep step) {
  const Key key{from, step.call()};
  const auto found = guests_.find(key);
  if (found != guests_.end()) return std::shared_ptr(found->second)->Take(std::move(step));
  if (!step.has_open()) return;
  const auto guest = std::make_shared<Guest>(*this, key, std::move(*step.mutable_open()));
  guests_[key] = guest;
  guest->Start();
}

void RelayHost::OnPeerLost(replication::MemberId peer) {
  for (auto next = guests_.lower_bound({peer, 0});
       next != guests_.end() && next->first.first == peer;) {
    std::shared_ptr((next++)->second)->Close();
  }
}

}  // namespace watchkv::api
