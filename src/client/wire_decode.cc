#include <utility>

#include "client/intervals.h"
#include "client/wire.h"

namespace watchkv::inline client {
namespace {

namespace pb = etcdserverpb;

// Walks the operations of a branch and their responses in step.
class BranchDecoder {
 public:
  BranchDecoder(pb::TxnResponse& response, Revision revision)
      : response_(response), revision_(revision) {}

  std::optional<TxnResult> Run(const Txn& txn) {
    TxnResult result{.succeeded = response_.succeeded(), .revision = revision_};
    for (const Op& op : txn.branch(result.succeeded)) {
      result.results.push_back(
          std::visit([this](const auto& step) { return OpResult{Take(step)}; }, op.step));
    }
    if (!matches_ || taken_ != response_.responses_size()) return std::nullopt;
    return result;
  }

 private:
  pb::ResponseOp& Next(pb::ResponseOp::ResponseCase expected) {
    if (taken_ == response_.responses_size()) response_.add_responses();
    pb::ResponseOp& next = *response_.mutable_responses(taken_++);
    matches_ = matches_ && next.response_case() == expected;
    return next;
  }

  RangeResult Take(const Op::RangeOp& op) {
    RangeResult result{.revision = op.options.revision > 0 ? op.options.revision : revision_};
    for (size_t parts = ToIntervals(op.keys)->size(); parts > 0; --parts) {
      auto& part = *Next(pb::ResponseOp::kResponseRange).mutable_response_range();
      result.count += part.count();
      result.more = result.more || part.more();
      for (mvccpb::KeyValue& kv : *part.mutable_kvs()) result.kvs.push_back(Decode(kv));
    }
    // Each part had the whole limit to itself.
    if (op.options.limit > 0 && std::ssize(result.kvs) > op.options.limit) {
      result.kvs.resize(op.options.limit);
      result.more = true;
    }
    return result;
  }

  PutResult Take(const Op::PutOp& /*op*/) {
    auto& put = *Next(pb::ResponseOp::kResponsePut).mutable_response_put();
    PutResult result{.revision = revision_};
    if (put.has_prev_kv()) result.previous = Decode(*put.mutable_prev_kv());
    return result;
  }

  DeleteResult Take(const Op::DeleteOp& op) {
    DeleteResult result{.revision = revision_};
    for (size_t parts = ToIntervals(op.keys)->size(); parts > 0; --parts) {
      auto& part = *Next(pb::ResponseOp::kResponseDeleteRange).mutable_response_delete_range();
      result.deleted += part.deleted();
      for (mvccpb::KeyValue& kv : *part.mutable_prev_kvs()) result.previous.push_back(Decode(kv));
    }
    return result;
  }

  TxnResult Take(const Txn& nested) {
    auto& response = *Next(pb::ResponseOp::kResponseTxn).mutable_response_txn();
    std::optional<TxnResult> result = BranchDecoder(response, revision_).Run(nested);
    matches_ = matches_ && result.has_value();
    return std::move(result).value_or(TxnResult());
  }

  pb::TxnResponse& response_;
  // The outermost transaction's: a nested one has none of its own.
  const Revision revision_;
  int taken_ = 0;
  bool matches_ = true;
};

}  // namespace

KeyValue Decode(mvccpb::KeyValue& kv) {
  return {.key = std::move(*kv.mutable_key()),
          .value = std::move(*kv.mutable_value()),
          .create_revision = kv.create_revision(),
          .mod_revision = kv.mod_revision(),
          .version = kv.version(),
          .lease = kv.lease()};
}

Selector Decode(const v1::Selector& selector) {
  const v1::Selector::Tree& tree = selector.tree();
  switch (selector.kind_case()) {
    case v1::Selector::kTree:
      return Selector::Tree(tree.path(),
                            tree.has_depth() ? std::optional(tree.depth()) : std::nullopt);
    case v1::Selector::kGlob:
      return Selector::Glob(selector.glob());
    case v1::Selector::kPrefix:
      return Selector::Prefix(selector.prefix());
    case v1::Selector::kRange:
      return Selector::Range(selector.range().begin(), selector.range().end());
    default:
      return Selector::Key(selector.key());
  }
}

absl::StatusOr<TxnResult> Decode(const Txn& txn, pb::TxnResponse& response) {
  std::optional<TxnResult> result = BranchDecoder(response, response.header().revision()).Run(txn);
  if (!result) return absl::InternalError("the server's answer does not fit the transaction");
  return *std::move(result);
}

}  // namespace watchkv::inline client
