#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "watchkv/selector.h"
#include "watchkv/types.h"

namespace watchkv::inline client {

// A condition on the store as it was before the transaction. For a key that does not exist,
// numbers are zero and any comparison of its value is false.
struct Compare {
  enum class Field { kValue, kVersion, kCreateRevision, kModRevision, kLease };
  enum class Relation { kEqual, kNotEqual, kLess, kGreater };

  // The left side of a comparison, as in `Compare::Value("/a") == "1"`.
  template <typename T>
  struct Subject {
    Compare operator==(T operand) const { return With(Relation::kEqual, std::move(operand)); }
    Compare operator!=(T operand) const { return With(Relation::kNotEqual, std::move(operand)); }
    Compare operator<(T operand) const { return With(Relation::kLess, std::move(operand)); }
    Compare operator>(T operand) const { return With(Relation::kGreater, std::move(operand)); }
    Compare With(Relation relation, T operand) const {
      return {Selector::Key(key), field, relation, std::move(operand)};
    }

    std::string key;
    Field field;
  };

  static Subject<std::string> Value(std::string key);
  static Subject<std::int64_t> Version(std::string key);
  static Subject<Revision> CreateRevision(std::string key);
  static Subject<Revision> ModRevision(std::string key);
  static Subject<LeaseId> LeaseOf(std::string key);
  static Compare Exists(std::string key);
  static Compare Missing(std::string key);
  // None of the selected keys exists.
  static Compare Empty(Selector keys);

  Selector keys;
  Field field = Field::kValue;
  Relation relation = Relation::kEqual;
  std::variant<std::int64_t, std::string> operand;
};

struct Op;

// Runs the `Then` operations if every `If` holds and the `Else` operations otherwise, all in one
// revision. Each call adds to its list. One transaction may not write a key twice.
class Txn {
 public:
  Txn& If(Compare condition);
  Txn& Then(Op op);
  Txn& Else(Op op);
  Txn& Then(Txn nested);
  Txn& Else(Txn nested);

  bool empty() const;
  const std::vector<Compare>& conditions() const { return conditions_; }
  const std::vector<Op>& branch(bool succeeded) const { return succeeded ? then_ : else_; }

 private:
  std::vector<Compare> conditions_;
  std::vector<Op> then_;
  std::vector<Op> else_;
};

// One step of a transaction. A read sees the writes of the steps before it.
struct Op {
  struct RangeOp {
    Selector keys;
    RangeOptions options;
  };
  struct PutOp {
    std::string key;
    std::string value;
    WriteOptions options;
  };
  struct DeleteOp {
    Selector keys;
    WriteOptions options;
  };

  static Op Get(std::string key);
  static Op Range(Selector keys, RangeOptions options = {});
  static Op Put(std::string key, std::string value, WriteOptions options = {});
  static Op Delete(Selector keys, WriteOptions options = {});

  std::variant<RangeOp, PutOp, DeleteOp, Txn> step;
};

struct OpResult;

struct TxnResult {
  // Every condition held, so the `Then` operations ran.
  bool succeeded = false;
  Revision revision = 0;
  // One for each operation of the branch that ran.
  std::vector<OpResult> results;
};

// Asking for another kind than the operation's throws std::bad_variant_access.
struct OpResult {
  const RangeResult& range() const { return std::get<RangeResult>(result); }
  const PutResult& put() const { return std::get<PutResult>(result); }
  const DeleteResult& deletion() const { return std::get<DeleteResult>(result); }
  const TxnResult& txn() const { return std::get<TxnResult>(result); }

  std::variant<RangeResult, PutResult, DeleteResult, TxnResult> result;
};

}  // namespace watchkv::inline client
