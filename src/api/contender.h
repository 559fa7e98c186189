// What Lock and Election share. Each contender has the key NAME/LEASE, and the oldest key wins;
// etcd's client libraries use the same keys, so both kinds of contender can meet.
#pragma once

#include <fmt/core.h>

#include "api/handler.h"
#include "api/lease_id.h"
#include "watch/stream.h"

namespace watchkv::api {

inline KeyRange ContendersFor(const std::string& name) { return KeyRange::Prefix(name + '/'); }

// A transaction whose success depends on `key` having been created at that revision; 0 is never.
etcdserverpb::TxnRequest IfCreatedAt(const std::string& key, store::Revision revision);
void AddPut(etcdserverpb::TxnRequest& txn, const std::string& key, const std::string& value,
            std::int64_t lease);

// These services give every error the code UNKNOWN, as etcd's do, apart from its going away.
absl::Status AsContenderError(const absl::Status& cause);

// Takes a contender out of the queue, with nobody to tell how that went.
void Leave(Context& context, const std::string& key);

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
class Contender : public SingleRequestHandler<Request>, watch::Sink {
 public:
  using SingleRequestHandler<Request>::SingleRequestHandler;

  // One who gives up must not win later, unknowing.
  ~Contender() override {
    if (owns_key_) Leave(this->context_, key_);
  }

  void OnDrain() override { this->Fail(Refuse(Refusal::kStopping)); }

 protected:
  // The response without its header, encoded.
  virtual std::string OnWon(const std::string& name, const store::Fields& own) = 0;

  void Contend(std::string name, std::int64_t lease, std::string value) {
    constexpr std::int64_t kDefaultTtl = 60;
    name_ = std::move(name);
    if (lease != 0) return Join(lease, value);
    internal::Lease fresh;
    fresh.set_id(NewLeaseId());
    fresh.set_ttl_seconds(kDefaultTtl);
    this->Submit(
        internal::Command::kGrant, fresh.SerializeAsString(), Growth::kMayGrow,
        [this, id = fresh.id(), value = std::move(value)](const Result<state::Reply>& reply) {
          reply.ok() ? Join(id, value) : GiveUp(reply.status());
        });
  }

 private:
  void Join(std::int64_t lease, const std::string& value) {
    key_ = fmt::format("{}/{:x}", name_, lease);
    etcdserverpb::TxnRequest txn = IfCreatedAt(key_, 0);
    AddPut(txn, key_, value, lease);
    // It is in the queue already, and keeps its place; only its value may be new.
    etcdserverpb::TxnRequest& again = *txn.add_failure()->mutable_request_txn();
    etcdserverpb::Compare& differs = *again.add_compare();
    differs.set_key(key_);
    differs.set_target(etcdserverpb::Compare::VALUE);
    differs.set_result(etcdserverpb::Compare::NOT_EQUAL);
    differs.set_value(value);
    AddPut(again, key_, value, lease);
    auto joined = this->WhileOpen([this](const Result<state::Reply>& reply) {
      if (!reply.ok()) return GiveUp(reply.status());
      owns_key_ = reply->succeeded;
      Look();
    });
    api::Submit(this->context_, internal::Command::kTxn, txn.SerializeAsString(), Growth::kMayGrow,
                [&context = this->context_, call = this->call_.weak_from_this(), key = key_,
                 joined](Result<state::Reply> reply) mutable {
                  const auto alive = call.lock();
                  if (alive && alive->open()) return joined(std::move(reply));
                  if (reply.ok() && reply->succeeded) Leave(context, key);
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
    owns_key_ = standing.own && standing.ahead;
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

  bool writable() const override { return !woken_; }
  void SendChanges(const watch::Watcher&, std::span<const store::Change* const>, bool) override {
    Wake();
  }
  void SendMark(const watch::Watcher&, watch::Mark) override {}
  void SendFailure(const watch::Watcher&, const absl::Status&) override { Wake(); }

  std::string name_;
  std::string key_;
  std::optional<watch::Stream> stream_;
  // This call made the key, or knows it to be waiting. A holder that merely asks again, and gives
  // up, keeps what it holds.
  bool owns_key_ = false;
  bool woken_ = false;
};

}  // namespace watchkv::api
