// What Lock and Election share. Each contender has the key NAME/LEASE, and the oldest key wins;
// etcd's client libraries use the same keys, so both kinds of contender can meet.
#pragma once

#include <fmt/core.h>

#include "api/handler.h"
#include "api/lease_id.h"
#include "api/watch_sink.h"
#include "watch/stream.h"

namespace watchkv::api {

inline KeyRange ContendersFor(const std::string& name) { return KeyRange::Prefix(name + '/'); }

inline std::string KeyOfContender(const std::string& name, std::int64_t lease) {
  return fmt::format("{}/{:x}", name, lease);
}

// With no lease, the key is not known yet.
template <typename Request>
bool MayContend(const Rights& rights, const Request& request) {
  const KeyRange all = ContendersFor(request.name());
  return rights.Reads(all) && rights.WritesKeysOf(request.lease()) &&
         (request.lease() == 0 ? rights.Writes(all)
                               : rights.Writes(KeyOfContender(request.name(), request.lease())));
}

// A transaction whose success depends on `key` having been created at that revision; 0 is never.
etcdserverpb::TxnRequest IfCreatedAt(const std::string& key, store::Revision revision);
void AddPut(etcdserverpb::TxnRequest& txn, const std::string& key, const std::string& value,
            std::int64_t lease);

// These services give errors the code UNKNOWN, as etcd's do, apart from those that a client acts
// on: the server's going away, and a want of permission.
absl::Status AsContenderError(const absl::Status& cause);

// Takes the key created at `joined` out of the queue, unless it has won: another call with the same
// lease may have been told so.
void Leave(Context& context, const std::string& name, const std::string& key,
           store::Revision joined);

// One contender's place.
struct Standing {
  store::Revision revision = 0;
  // Null if its key is gone.
  store::Record own;
  // The one just ahead of it; null if it has won.
  store::Record ahead;
};
Result<Standing> FindStanding(store::Reader& reader, const std::string& name,
                              const std::string& key);

// For a method that joins the queue and answers when it has won.
template <typename Request>
class Contender : public SingleRequestHandler<Request>, WatchSink {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

  // One who gives up should not win later, unknowing.
  ~Contender() override {
    if (joined_ != 0) Leave(this->context_, name_, key_, joined_);
  }

  void OnDrain() override { this->Fail(Refuse(Refusal::kStopping)); }

 protected:
  // The response without its header, encoded.
  virtual std::string OnWon(const std::string& name, const store::Fields& own) = 0;

  void Contend(std::string name, std::int64_t lease, std::string value) {
    constexpr std::int64_t kDefaultTtl = 60;
    name_ = std::move(name);
    value_ = std::move(value);
    lease_ = lease != 0 ? lease : NewLeaseId();
    key_ = KeyOfContender(name_, lease_);
    if (lease != 0) return Join();
    internal::Lease fresh;
    fresh.set_id(lease_);
    fresh.set_ttl_seconds(kDefaultTtl);
    this->Submit(internal::Command::kGrant, fresh.SerializeAsString(), Growth::kMayGrow,
                 [this](const Result<state::Reply>& reply) {
                   reply.ok() ? Join() : GiveUp(reply.status());
                 });
  }

 private:
  bool outlasts_writes() const override { return true; }

  void Join() {
    etcdserverpb::TxnRequest txn = IfCreatedAt(key_, 0);
    AddPut(txn, key_, value_, lease_);
    // It is in the queue already, and keeps its place; only its value may be new.
    etcdserverpb::TxnRequest& again = *txn.add_failure()->mutable_request_txn();
    etcdserverpb::Compare& differs = *again.add_compare();
    differs.set_key(key_);
    differs.set_target(etcdserverpb::Compare::VALUE);
    differs.set_result(etcdserverpb::Compare::NOT_EQUAL);
    differs.set_value(value_);
    AddPut(again, key_, value_, lease_);
    const auto leave = [&context = this->context_, name = name_, key = key_](
                           const Result<state::Reply>& reply, bool given_up) {
      if (given_up && reply.ok() && reply->succeeded) Leave(context, name, key, reply->revision);
    };
    this->SubmitAndSettle(internal::Command::kTxn, txn.SerializeAsString(), Growth::kMayGrow, leave,
                          [this](const Result<state::Reply>& reply) {
                            if (!reply.ok()) return GiveUp(reply.status());
                            made_key_ = reply->succeeded;
                            if (made_key_) joined_ = reply->revision;
                            Look();
                          });
  }

  void Look() {
    stream_.reset();
    this->Read([name = name_,
                key = key_](store::Reader& reader) { return FindStanding(reader, name, key); },
               [this](const Result<Standing>& standing) {
                 standing.ok() ? Act(*standing) : GiveUp(standing.status());
               });
  }

  void Act(const Standing& standing) {
    joined_ = standing.ahead ? standing.own.fields().create_revision : 0;
    // The key was an earlier call's, which has given up.
    if (!standing.own && !made_key_) return Join();
    if (!standing.own) return GiveUp(absl::UnknownError("mutex: session is expired"));
    if (!standing.ahead) {
      return this->Answer(state::Reply{OnWon(name_, standing.own.fields()), standing.revision});
    }
    // Each waits for one other, so a release wakes one contender, not all.
    auto watcher = std::make_unique<watch::Watcher>();
    watcher->selection.AddRange(KeyRange::Single(standing.ahead.key()));
    watcher->selection.AddRange(KeyRange::Single(key_));
    watcher->options.filter.puts = false;
    watcher->next = {standing.revision + 1};
    woken_ = false;
    watch::Sink& sink = *this;
    stream_.emplace(this->context_.hub, sink, net::Clock::duration::zero()).Add(std::move(watcher));
  }

  void GiveUp(const absl::Status& cause) { this->Fail(AsContenderError(cause)); }

  // Later, because the stream cannot be dropped from within its own callback.
  void Wake() {
    if (!std::exchange(woken_, true)) this->FromAnyThread([this](bool) { Look(); })(true);
  }

  Owner owner() const override { return {Api::kLock, this->call_, this->sender().user}; }
  bool writable() const override { return !woken_; }
  void SendChanges(const watch::Watcher&, std::span<const store::Change* const>, bool) override {
    Wake();
  }
  void SendMark(const watch::Watcher&, watch::Mark) override {}
  void SendFailure(const watch::Watcher&, const absl::Status&) override { Wake(); }

  std::string name_;
  std::string key_;
  std::string value_;
  std::int64_t lease_ = 0;
  std::optional<watch::Stream> stream_;
  // The key's create_revision, while it may be waiting.
  store::Revision joined_ = 0;
  bool made_key_ = false;
  bool woken_ = false;
};

}  // namespace watchkv::api
