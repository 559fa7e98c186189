// What the services' handlers have in common.
#pragma once

#include <utility>

#include "api/access.h"
#include "api/admission.h"
#include "api/context.h"
#include "api/errors.h"
#include "api/gate.h"
#include "api/held_requests.h"
#include "api/while_open.h"
#include "base/wire.h"
#include "net/call.h"

namespace watchkv::api {

inline constexpr std::size_t kMaxWaitingReads = 64 << 10;

// For a method whose client sends a stream of `Request`.
template <typename Request>
class Handler : public net::CallHandler, public Gate::Follower {
 public:
  using RequestType = Request;

  Handler(Context& context, net::Call& call) : context_(context), call_(call) {}
  ~Handler() override {
    if (following_) gate().Unfollow(*this);
  }

  void set_access(Access<Request> access) { access_ = access; }

  void OnMessage(std::string_view encoded) override {
    Request request;
    if (!wire::Parse(encoded, request)) {
      return Fail(absl::InternalError("grpc: error unmarshalling request: not a valid " +
                                      Request::descriptor()->full_name() +
                                      ", or nested more than 300 levels deep"));
    }
    const Freshness freshness = context_.node.alone() ? Freshness::kAsItIs : FreshnessOf(request);
    if (freshness != Freshness::kAsItIs || holds_requests()) return Hold(encoded, freshness);
    Serve(std::move(request), encoded, /*fresh=*/context_.node.alone());
  }

  void OnPolicyChange() override { StillAllowed(); }

 protected:
  virtual void OnRequest(Request request, std::string_view encoded) = 0;
  virtual Freshness FreshnessOf(const Request&) const { return Freshness::kRequired; }
  virtual void OnDenied(const absl::Status& why) { Fail(why); }
  // What a ticket must be for, to be accepted here.
  virtual std::string ScopeOf(const Request&) const { return {}; }
  // The call goes on after its write, so the check that the write gets is not the last.
  virtual bool outlasts_writes() const { return false; }

  // Ask between reading something and sending it: it may have been written after a revocation.
  // If not, the call has ended.
  bool StillAllowed() {
    if (!rechecks_ || era_ == gate().era()) return true;
    Request request;
    if (!call_.open() || !wire::Parse(request_, request)) return false;
    const std::uint64_t era = gate().era();
    const Rights rights = gate().Recall(call_, ScopeOf(request));
    if (!Permits(rights, request)) {
      OnDenied(rights.refusal());
      return false;
    }
    era_ = era;
    return true;
  }

  // For a question that people also ask of a member that has no leader, and is then not kept
  // waiting.
  Freshness FreshIfLed() const {
    return context_.standing.leader != 0 ? Freshness::kPreferred : Freshness::kAsItIs;
  }

  // The log decides, but an alarm that refuses it here may have been cleared through another
  // member.
  Freshness FreshnessOfWrite() const {
    return context_.replica.alarms().any() ? FreshIfLed() : Freshness::kAsItIs;
  }

  // Some requests have yet to reach OnRequest.
  bool holds_requests() const { return held_ && !held_->empty(); }
  // While paused, none does, and flow control pushes back on the client.
  void SetPaused(bool paused) {
    if (held_) return held_->SetPaused(paused);
    paused ? call_.PauseReading() : call_.ResumeReading();
  }

  // Whether to keep the request for that. A stream of requests has each checked as it comes.
  void set_rechecks(bool rechecks) { rechecks_ = rechecks; }

  // From now on, OnPolicyChange is called.
  void FollowPolicy() {
    if (!std::exchange(following_, true)) gate().Follow(*this);
  }

  Gate& gate() const { return *context_.gate; }
  Sender sender(std::string_view hold = {}) const { return {user_, password_revision_, hold}; }
  // Encoded. It is kept for as long as the call is open and is rechecked.
  std::string_view kept_request() const { return request_; }

  void Fail(const absl::Status& cause) { call_.Finish(ForClient(cause)); }

  // Sends a unary method's one response.
  void Answer(Result<std::string> response) {
    if (!response.ok()) return Fail(response.status());
    call_.Send(*std::move(response));
    call_.Finish(absl::OkStatus());
  }

  // For a response that has a header, and nothing that came from the store.
  template <typename Response>
  void AnswerNow(const Response& response) {
    Answer(state::Reply{response.SerializeAsString(), context_.store.window().current});
  }

  void Answer(Result<state::Reply> reply) {
    if (!reply.ok()) return Fail(reply.status());
    Answer(WithHeader(*std::move(reply)));
  }

  // For a unary method whose response has no fields.
  void AnswerEmpty(const absl::Status& status) {
    status.ok() ? Answer(std::string()) : Fail(status);
  }

  std::string WithHeader(state::Reply reply) const {
    state::AppendHeader(reply.body, reply.revision, context_.origin);
    return std::move(reply.body);
  }

  template <typename Callback>
  auto WhileOpen(Callback callback) {
    return api::WhileOpen(call_, std::move(callback));
  }

  // As WhileOpen, for a callback that another thread calls, once or often.
  template <typename Callback>
  auto FromAnyThread(Callback callback) {
    return [&loop = context_.loop, guarded = WhileOpen(std::move(callback))](auto outcome) {
      loop.Post([guarded = guarded, outcome = std::move(outcome)]() mutable {
        guarded(std::move(outcome));
      });
    };
  }

  // Writes a command on the caller's account, and passes its outcome to `done`.
  template <typename Done>
  void Submit(internal::Command::KindCase kind, std::string_view encoded, Growth growth, Done done,
              std::string_view hold = {}) {
    SubmitOnAccount(kind, encoded, growth, WhileOpen(std::move(done)), hold);
  }

  // The same, for a write that leaves something to settle even if the call has been given up.
  // `settle` gets the outcome first, and whether that is so. It must not refer to this handler.
  template <typename Settle, typename Done>
  void SubmitAndSettle(internal::Command::KindCase kind, std::string_view encoded, Growth growth,
                       Settle settle, Done done) {
    SubmitOnAccount(kind, encoded, growth,
                    [call = call_.weak_from_this(), settle = std::move(settle),
                     done = std::move(done)](Result<state::Reply>&& reply) mutable {
                      const auto alive = call.lock();
                      const bool given_up = !alive || !alive->open();
                      settle(reply, given_up);
                      if (!given_up) done(std::move(reply));
                    });
  }

  // Runs `job` with the coordinator, on that one's loop.
  template <typename Job>
  void Coordinate(Job job) {
    context_.coordinator.Post(std::move(job));
  }

  // The same, and passes its result to `done` back here.
  template <typename Job, typename Done>
  void Ask(Job job, Done done) {
    Coordinate([job = std::move(job), done = FromAnyThread(std::move(done))](
                   observe::Coordinator& coordinator) { done(job(coordinator)); });
  }

  // Runs `query` on the store and passes its result to `done`: at once if that is quick, and
  // otherwise from the start again on a worker. So `query` must not refer to this handler.
  template <typename Query, typename Done>
  void Read(Query query, Done done) {
    const auto run = [](store::Store& store, store::Patience patience, Query& to_run) {
      store::Reader reader = store.Read(patience);
      return to_run(reader);
    };
    auto result = run(context_.store, store::Patience::kImmediate, query);
    // Many reads may be admitted before the first has been answered.
    auto deliver = [this, done = std::move(done)](decltype(result)&& outcome) mutable {
      if (!StillAllowed()) return;
      const absl::Status room = call_.CheckRoom();
      room.ok() ? done(std::move(outcome)) : Fail(room);
    };
    if (result.ok() || RefusalOf(result.status()) != Refusal::kWouldWait) {
      return deliver(std::move(result));
    }
    if (context_.reads.size() >= kMaxWaitingReads) return Fail(Refuse(Refusal::kTooManyRequests));
    context_.reads.Submit([&context = context_, run, call = call_.weak_from_this(),
                           query = std::move(query),
                           done = WhileOpen(std::move(deliver))]() mutable -> Task {
      decltype(result) late;
      if (!call.expired()) late = run(context.store, store::Patience::kMayWait, query);
      return [late = std::move(late), done = std::move(done)]() mutable { done(std::move(late)); };
    });
  }

  // For a unary method that is one read.
  template <typename Query>
  void AnswerWithRead(Query query) {
    Read(std::move(query), [this](auto response) { this->Answer(std::move(response)); });
  }

  Context& context_;
  net::Call& call_;

 private:
  void SubmitOnAccount(internal::Command::KindCase kind, std::string_view encoded, Growth growth,
                       node::OnOutcome done, std::string_view hold = {}) {
    // Its place in the log decides. A later revocation must not call a write that happened refused.
    if (!outlasts_writes()) set_rechecks(false);
    api::Submit(context_, sender(hold), kind, encoded, growth, std::move(done));
  }

  void Hold(std::string_view encoded, Freshness freshness) {
    if (!held_) {
      held_ = std::make_unique<HeldRequests>(context_, call_, [this](std::string_view released) {
        Request request;
        if (wire::Parse(released, request)) Serve(std::move(request), released, /*fresh=*/true);
      });
    }
    held_->Add(encoded, freshness);
  }

  // The one check that every request passes, by whatever route it came.
  void Serve(Request request, std::string_view encoded, bool fresh) {
    era_ = gate().era();
    const Rights rights = gate().Admit(call_, ScopeOf(request));
    if (!Permits(rights, request)) {
      // The user or the permission may have been made a moment ago, through another member.
      return fresh ? OnDenied(rights.refusal()) : Hold(encoded, Freshness::kPreferred);
    }
    user_ = rights.user() ? rights.user()->row.id() : 0;
    if (user_ != 0 && Gate::HasToken(call_))
      password_revision_ = rights.user()->row.password_revision();
    request_ = encoded;
    OnRequest(std::move(request), encoded);
    if (!rechecks_ || !call_.open()) return set_rechecks(false);
    FollowPolicy();
    request_ = kept_.assign(encoded);
  }

  bool Permits(const Rights& rights, const Request& request) const {
    return rights.unlimited() || access_(rights, request);
  }

  Access<Request> access_ = RootOnly;
  std::uint64_t user_ = 0;
  std::uint64_t password_revision_ = 0;
  // The gate's, when the request was last checked.
  std::uint64_t era_ = 0;
  // The request, encoded. It is copied only if the call lasts.
  std::string_view request_;
  std::string kept_;
  bool rechecks_ = false;
  bool following_ = false;
  std::unique_ptr<HeldRequests> held_;
};

// For a method whose client sends exactly one `Request`.
template <typename Request>
class SingleRequestHandler : public Handler<Request> {
 public:
  SingleRequestHandler(Context& context, net::Call& call) : Handler<Request>(context, call) {
    this->set_rechecks(true);
  }

  void OnMessage(std::string_view encoded) final {
    // The first may already be taking effect, so it is too late to refuse the call.
    if (!std::exchange(received_, true)) Handler<Request>::OnMessage(encoded);
  }

  bool awaits_request() const final { return !received_; }

  void OnHalfClose() final {
    if (!received_) this->Fail(absl::InternalError("grpc: the call carries no request"));
  }

 private:
  bool received_ = false;
};

}  // namespace watchkv::api
