#include "state/rights.h"

#include "state/machine.h"
#include "state/selectors.h"

namespace watchkv::state {

Rights Rights::OfId(const Machine& machine, const Policy& policy, std::uint64_t id) {
  return {machine, policy, policy.FindUser(id),
          id == 0 ? Refusal::kNoUserGiven : Refusal::kPermissionDenied};
}

bool Rights::Reads(const KeyRange& range) const {
  return unlimited_ || (user_ && user_->readable.Covers(range));
}

bool Rights::Writes(const KeyRange& range) const {
  return unlimited_ || (user_ && user_->writable.Covers(range));
}

bool Rights::Reads(std::string_view key, std::string_view etcd_range_end) const {
  return unlimited_ || (user_ && user_->readable.Covers(key, etcd_range_end));
}

bool Rights::Writes(std::string_view key, std::string_view etcd_range_end) const {
  return unlimited_ || (user_ && user_->writable.Covers(key, etcd_range_end));
}

bool Rights::Reads(const Selectors& selectors) const {
  if (unlimited_ || !user_) return unlimited_;
  const Result<match::Selection> selection = MakeSelection(selectors);
  return !selection.ok() || Reads(*selection);
}

bool Rights::Reads(const match::Selection& selection) const {
  return unlimited_ || std::ranges::all_of(selection.clauses(), [this](const auto& clause) {
           return Reads(clause.range());
         });
}

bool Rights::Observes(const Selectors& selectors) const {
  if (unlimited_ || !user_) return unlimited_;
  const Result<match::Selection> selection = MakeSelection(selectors);
  return !selection.ok() || Observes(*selection);
}

bool Rights::Observes(const match::Selection& selection) const {
  return std::ranges::all_of(selection.clauses(), [this](const match::Clause& clause) {
    return Reads(clause.range()) && Writes(clause.range());
  });
}

bool Rights::ReadsKeysOf(std::optional<std::int64_t> lease) const {
  return unlimited_ || (user_ && machine_.leases().KeysLieIn(user_->readable, lease));
}

bool Rights::WritesKeysOf(std::int64_t lease) const {
  if (unlimited_ || !user_) return unlimited_;
  return lease == 0 || machine_.leases().KeysLieIn(user_->writable, lease);
}

bool Rights::OwnsSession(std::uint64_t session) const {
  if (unlimited_ || !user_) return unlimited_;
  const std::optional<std::uint64_t> owner = machine_.sessions().OwnerOf(session);
  return !owner || *owner == user_->row.id();
}

bool Rights::UsesObserver(std::uint64_t id) const {
  if (unlimited_ || !user_) return unlimited_;
  return machine_.observers().IsAbsentOr(id, [this](const auto& keys) { return Observes(keys); });
}

bool Rights::UsesObserver(const std::string& name) const {
  return unlimited_ || UsesObserver(machine_.observers().IdOf(name));
}

bool Rights::UsesHold(const std::string& token) const {
  if (token.empty()) return true;
  const HoldToken hold = HoldToken::Parse(token).value_or(HoldToken());
  return hold.for_worker() ? UsesObserver(hold.session) : OwnsSession(hold.session);
}

bool Rights::Allows(const etcdserverpb::RangeRequest& request) const {
  return Reads(request.key(), request.range_end());
}

// A key on a lease goes when that is revoked, so only one who could revoke it may add to it.
bool Rights::Allows(const etcdserverpb::PutRequest& request) const {
  return Writes(request.key()) && (!request.prev_kv() || Reads(request.key())) &&
         WritesKeysOf(request.lease());
}

bool Rights::Allows(const etcdserverpb::DeleteRangeRequest& request) const {
  return Writes(request.key(), request.range_end()) &&
         (!request.prev_kv() || Reads(request.key(), request.range_end()));
}

bool Rights::Allows(const etcdserverpb::TxnRequest& request) const {
  if (unlimited_ || !user_) return unlimited_;
  const auto readable = [this](const auto& each) { return Reads(each.key(), each.range_end()); };
  const auto allowed = [this](const etcdserverpb::RequestOp& each) { return Allows(each); };
  return std::ranges::all_of(request.compare(), readable) &&
         std::ranges::all_of(request.success(), allowed) &&
         std::ranges::all_of(request.failure(), allowed);
}

bool Rights::Allows(const etcdserverpb::RequestOp& operation) const {
  if (operation.has_request_range()) return Allows(operation.request_range());
  if (operation.has_request_put()) return Allows(operation.request_put());
  if (operation.has_request_delete_range()) return Allows(operation.request_delete_range());
  return Allows(operation.request_txn());
}

bool Rights::Allows(const v1::WatchRequest& request) const {
  if (request.mode() != v1::WatchRequest::SYNC) return Reads(request.selectors());
  return Observes(request.selectors()) && OwnsSession(request.replaces_session());
}

bool Rights::Allows(const v1::AcknowledgeRequest& request) const {
  if (unlimited_) return true;
  return OwnsSession(HoldToken::Parse(request.hold()).value_or(HoldToken()).session) &&
         Allows(request.txn());
}

bool Rights::Allows(const internal::Command& command) const {
  using internal::Command;
  if (unlimited_ || !user_) return unlimited_;
  if (!UsesHold(command.hold())) return false;
  switch (command.kind_case()) {
    case Command::kPut:
      return Allows(command.put());
    case Command::kDeleteRange:
      return Allows(command.delete_range());
    case Command::kTxn:
      return Allows(command.txn());
    case Command::kAttach:
      return Allows(command.attach().request());
    case Command::kAcknowledge:
      return Allows(command.acknowledge());
    case Command::kEndSession:
      return OwnsSession(command.end_session().id());
    case Command::kCreateObserver:
      return Observes(command.create_observer().request().selectors());
    case Command::kDeleteObserver:
      return UsesObserver(command.delete_observer().name());
    case Command::kComplete:
      return UsesObserver(command.complete().claim().observer_id()) &&
             Allows(command.complete().txn());
    case Command::kGrant:
      return true;
    case Command::kEndLease:
      return WritesKeysOf(command.end_lease().id());
    default:
      // Whatever else a user can ask for is root's alone.
      return false;
  }
}

}  // namespace watchkv::state
