#include "watchkv/txn.h"

namespace watchkv::inline client {

Compare::Subject<std::string> Compare::Value(std::string key) {
  return {std::move(key), Field::kValue};
}

Compare::Subject<std::int64_t> Compare::Version(std::string key) {
  return {std::move(key), Field::kVersion};
}

Compare::Subject<Revision> Compare::CreateRevision(std::string key) {
  return {std::move(key), Field::kCreateRevision};
}

Compare::Subject<Revision> Compare::ModRevision(std::string key) {
  return {std::move(key), Field::kModRevision};
}

Compare::Subject<LeaseId> Compare::LeaseOf(std::string key) {
  return {std::move(key), Field::kLease};
}

Compare Compare::Exists(std::string key) { return Version(std::move(key)) > 0; }

Compare Compare::Missing(std::string key) { return Empty(Selector::Key(std::move(key))); }

Compare Compare::Empty(Selector keys) {
  return {std::move(keys), Field::kVersion, Relation::kEqual, std::int64_t{0}};
}

Txn& Txn::If(Compare condition) {
  conditions_.push_back(std::move(condition));
  return *this;
}

Txn& Txn::Then(Op op) {
  then_.push_back(std::move(op));
  return *this;
}

Txn& Txn::Else(Op op) {
  else_.push_back(std::move(op));
  return *this;
}

Txn& Txn::Then(Txn nested) { return Then(Op{std::move(nested)}); }

Txn& Txn::Else(Txn nested) { return Else(Op{std::move(nested)}); }

bool Txn::empty() const { return conditions_.empty() && then_.empty() && else_.empty(); }

Op Op::Get(std::string key) { return Range(Selector::Key(std::move(key))); }

Op Op::Range(Selector keys, RangeOptions options) { return {RangeOp{std::move(keys), options}}; }

Op Op::Put(std::string key, std::string value, WriteOptions options) {
  return {PutOp{std::move(key), std::move(value), options}};
}

Op Op::Delete(Selector keys, WriteOptions options) { return {DeleteOp{std::move(keys), options}}; }

}  // namespace watchkv::inline client
