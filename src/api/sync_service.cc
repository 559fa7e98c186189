// The calls that go with a sync watch.
#include "api/handler.h"
#include "api/methods.h"
#include "api/validation.h"
#include "state/hold_token.h"

namespace watchkv::api {
namespace {

using internal::Command;
using observe::Coordinator;
using state::Reply;
using Remaining = Result<std::chrono::milliseconds>;

auto KeepAlive(std::uint64_t session, std::uint64_t snapshot_keys_handled) {
  return [=](Coordinator& coordinator) {
    return coordinator.sessions().KeepAlive(session, snapshot_keys_handled);
  };
}

class AcknowledgeHandler final : public SingleRequestHandler<v1::AcknowledgeRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return FreshnessOfWrite(); }

  void OnRequest(v1::AcknowledgeRequest request, std::string_view encoded) override {
    const auto token = state::HoldToken::Parse(request.hold());
    if (!token.ok()) return Fail(token.status());
    if (const absl::Status valid = Validate(request.txn(), kAnyOperations); !valid.ok())
      return Fail(valid);
    Coordinate([token = *token](Coordinator& coordinator) {
      coordinator.sessions().BeginAcknowledgement(token);
    });
    // The clock must start again even if this call has been given up.
    const auto restart_clock = [&coordinator = context_.coordinator, token = *token](
                                   const Result<Reply>&, bool) {
      coordinator.Post([token](Coordinator& there) { there.sessions().EndAcknowledgement(token); });
    };
    SubmitAndSettle(Command::kAcknowledge, encoded, GrowthOf(request.txn()), restart_clock,
                    [this, session = token->session, has_txn = request.has_txn()](
                        Result<Reply> reply) { OnOutcome(session, has_txn, std::move(reply)); });
  }

  void OnOutcome(std::uint64_t session, bool has_txn, Result<Reply> reply) {
    using Response = v1::AcknowledgeResponse;
    const bool stale = RefusalOf(reply.status()) == Refusal::kStale;
    if (!reply.ok() && !stale) return Fail(reply.status());
    std::string response;
    wire::AppendNumber(response, Response::kStaleFieldNumber, stale);
    if (has_txn && !stale) {
      wire::AppendBytes(response, Response::kTxnFieldNumber, WithHeader(*std::move(reply)));
    }
    // The acknowledgement stands even if the session has just ended, so that is no error.
    Ask(KeepAlive(session, 0),
        [this, response = std::move(response)](const Remaining& left) mutable {
          wire::AppendNumber(response, Response::kRemainingMsFieldNumber,
                             left.ok() ? left->count() : 0);
          Answer(std::move(response));
        });
  }
};

class KeepSessionHandler final : public SingleRequestHandler<v1::KeepAliveRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  void OnRequest(v1::KeepAliveRequest request, std::string_view) override {
    Ask(KeepAlive(request.session(), request.snapshot_keys_handled()),
        [this](const Remaining& left) {
          if (!left.ok()) return Fail(left.status());
          v1::KeepAliveResponse response;
          response.set_remaining_ms(left->count());
          Answer(response.SerializeAsString());
        });
  }
};

class DetachHandler final : public SingleRequestHandler<v1::DetachRequest> {
 public:
  using SingleRequestHandler::SingleRequestHandler;

 private:
  Freshness FreshnessOf(const RequestType&) const override { return Freshness::kAsItIs; }

  void OnRequest(v1::DetachRequest request, std::string_view) override {
    internal::EndSession command;
    command.set_id(request.session());
    Submit(Command::kEndSession, command.SerializeAsString(), Growth::kNone,
           [this](const Result<Reply>& reply) { AnswerEmpty(reply.status()); });
  }
};

template <typename Request>
bool OwnsTheSession(const Rights& rights, const Request& request) {
  return rights.OwnsSession(request.session());
}

}  // namespace

std::vector<Method> SyncMethods() {
  return {
      Method::Of<AcknowledgeHandler, AsPermitted>(kNativeService, "Acknowledge",
                                                  {"/watchkv/v1/acknowledge"}, Venue::kLeader),
      Method::Of<KeepSessionHandler, OwnsTheSession>(
          kNativeService, "KeepAlive", {"/watchkv/v1/keepalive"}, Venue::kLeaderRepeatable),
      Method::Of<DetachHandler, OwnsTheSession>(kNativeService, "Detach", {"/watchkv/v1/detach"})};
}

}  // namespace watchkv::api
