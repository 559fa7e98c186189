#include "api/contender.h"

namespace watchkv::api {

using etcdserverpb::TxnRequest;

TxnRequest IfCreatedAt(const std::string& key, store::Revision revision) {
  TxnRequest txn;
  etcdserverpb::Compare& compare = *txn.add_compare();
  compare.set_key(key);
  compare.set_target(etcdserverpb::Compare::CREATE);
  compare.set_create_revision(revision);
  return txn;
}

void AddPut(TxnRequest& txn, const std::string& key, const std::string& value, std::int64_t lease) {
  etcdserverpb::PutRequest& put = *txn.add_success()->mutable_request_put();
  put.set_key(key);
  put.set_value(value);
  put.set_lease(lease);
}

absl::Status AsContenderError(const absl::Status& cause) {
  absl::Status error = ForClient(cause);
  const bool keeps_code = absl::IsUnavailable(error) || absl::IsPermissionDenied(error);
  return keeps_code ? error : absl::UnknownError(error.message());
}

void Leave(Context& context, const std::string& name, const std::string& key,
           store::Revision joined) {
  TxnRequest txn = IfCreatedAt(key, joined);
  TxnRequest& unless_first = *txn.add_success()->mutable_request_txn();
  etcdserverpb::Compare& none_older = *unless_first.add_compare();
  const KeyRange all = ContendersFor(name);
  none_older.set_key(all.begin);
  none_older.set_range_end(all.end);
  none_older.set_target(etcdserverpb::Compare::CREATE);
  none_older.set_result(etcdserverpb::Compare::GREATER);
  none_older.set_create_revision(joined - 1);
  unless_first.add_failure()->mutable_request_delete_range()->set_key(key);
  SubmitOwn(context, internal::Command::kTxn, txn.SerializeAsString());
}

Result<Standing> FindStanding(store::Reader& reader, const std::string& name,
                              const std::string& key) {
  Standing standing{.revision = reader.window().current};
  WATCHKV_ASSIGN_OR_RETURN(standing.own, reader.Get(key, standing.revision, /*values=*/false));
  if (!standing.own) return standing;
  const store::Revision joined = standing.own.fields().create_revision;
  store::Revision nearest = 0;
  WATCHKV_RETURN_IF_ERROR(
      reader.Scan(ContendersFor(name), {.at = standing.revision, .values = false},
                  [&](const store::Record& other) {
                    const store::Revision created = other.fields().create_revision;
                    if (created < joined && created > nearest) {
                      nearest = created;
                      standing.ahead = other;
                    }
                    return true;
                  }));
  return standing;
}

}  // namespace watchkv::api
