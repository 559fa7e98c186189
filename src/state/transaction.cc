#include "state/transaction.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/wire.h"
#include "state/compare.h"
#include "state/mutation.h"
#include "state/range.h"
#include "state/reply_size.h"

namespace watchkv::state {
namespace {

using etcdserverpb::RequestOp;
using etcdserverpb::TxnRequest;
using etcdserverpb::TxnResponse;

// Runs in two passes: the first takes every decision against the untouched store, and the second,
// which nothing but the disk can fail, carries them out.
class Transaction {
 public:
  Transaction(store::Reader& reader, const ReplyRoom& room) : reader_(reader), room_(room) {}
  explicit Transaction(Writing& writing) : reader_(writing.writer.reader()), writing_(&writing) {}

  Result<Reply> Run(const TxnRequest& request) {
    WATCHKV_RETURN_IF_ERROR(Decide(request));
    if (writing_) WATCHKV_RETURN_IF_ERROR(ReserveReply(*writing_, reply_bytes_));
    WATCHKV_ASSIGN_OR_RETURN(Reply reply, Execute(request));
    reply.revision = reader_.window().current;
    return reply;
  }

  Result<std::vector<KeyRange>> Footprint(const TxnRequest& request) {
    WATCHKV_RETURN_IF_ERROR(Decide(request));
    std::vector<KeyRange> ranges;
    AddWrites(request, ranges);
    return ranges;
  }

 private:
  void AddWrites(const TxnRequest& request, std::vector<KeyRange>& ranges) {
    for (const RequestOp& op :
         decisions_[next_decision_++] ? request.success() : request.failure()) {
      if (op.has_request_put()) ranges.push_back(KeyRange::Single(op.request_put().key()));
      if (op.has_request_delete_range()) ranges.push_back(RangeOf(op.request_delete_range()));
      if (op.has_request_txn()) AddWrites(op.request_txn(), ranges);
    }
  }

  absl::Status Decide(const TxnRequest& request) {
    bool succeeded = true;
    for (const auto& compare : request.compare()) {
      WATCHKV_ASSIGN_OR_RETURN(succeeded, Holds(reader_, compare));
      if (!succeeded) break;
    }
    decisions_.push_back(succeeded);
    for (const RequestOp& op : succeeded ? request.success() : request.failure()) {
      if (op.has_request_range()) WATCHKV_RETURN_IF_ERROR(CheckRevision(op.request_range()));
      if (op.has_request_put())
        WATCHKV_RETURN_IF_ERROR(CheckPut(reader_, writing_->leases, op.request_put()));
      if (op.has_request_txn()) WATCHKV_RETURN_IF_ERROR(Decide(op.request_txn()));
      if (!writing_) continue;
      WATCHKV_ASSIGN_OR_RETURN(const std::size_t bytes, ReplyBytesOf(op));
      reply_bytes_ += bytes;
    }
    return absl::OkStatus();
  }

  // The index does not have the transaction's own writes yet, so they are allowed for here.
  Result<std::size_t> ReplyBytesOf(const RequestOp& op) {
    if (op.has_request_range()) {
      WATCHKV_ASSIGN_OR_RETURN(const std::size_t bytes,
                               ReplyBytes(reader_, op.request_range(), has_deleted_));
      return bytes + put_bytes_;
    }
    if (op.has_request_put()) {
      put_bytes_ += op.request_put().ByteSizeLong();
      return ReplyBytes(reader_, op.request_put());
    }
    if (!op.has_request_delete_range()) return 0;
    has_deleted_ = true;
    return ReplyBytes(reader_, op.request_delete_range());
  }

  // Here, unlike in a lone range, etcd lets a negative revision count as compacted.
  absl::Status CheckRevision(const etcdserverpb::RangeRequest& range) const {
    if (range.revision() < 0 && range.revision() < reader_.window().compacted) {
      return Refuse(Refusal::kCompacted);
    }
    return reader_.Resolve(range.revision()).status();
  }

  // The reply's revision is left zero, which is what etcd gives a nested transaction.
  Result<Reply> Execute(const TxnRequest& request) {
    const bool succeeded = decisions_[next_decision_++];
    Reply reply{.succeeded = succeeded};
    room_.Reserve(reply.body);
    room_.expected_bytes = 0;
    wire::AppendNumber(reply.body, TxnResponse::kSucceededFieldNumber, succeeded);
    for (const RequestOp& op : succeeded ? request.success() : request.failure()) {
      WATCHKV_ASSIGN_OR_RETURN(Reply inner, Execute(op));
      if (op.has_request_range()) read_bytes_ += inner.body.size();
      if (!writing_ &&
          std::max(read_bytes_, reply.body.size() + inner.body.size()) > room_.most_bytes()) {
        return room_.Exceeded();
      }
      AppendHeader(inner.body, inner.revision);
      wire::OpenField(reply.body, TxnResponse::kResponsesFieldNumber,
                      wire::FieldSize(inner.body.size()));
      // Each kind of response has the same field number as its request.
      wire::AppendBytes(reply.body, op.request_case(), inner.body);
    }
    return reply;
  }

  Result<Reply> Execute(const RequestOp& op) {
    if (op.has_request_range() && writing_ && !writing_->replying) return Reply();
    if (op.has_request_range()) return Range(reader_, op.request_range(), room_);
    if (op.has_request_put()) return Put(*writing_, op.request_put());
    if (op.has_request_delete_range()) return DeleteRange(*writing_, op.request_delete_range());
    return Execute(op.request_txn());
  }

  store::Reader& reader_;
  // Null for a transaction that only reads.
  Writing* writing_ = nullptr;
  ReplyRoom room_;
  // At every depth.
  std::size_t read_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  std::size_t put_bytes_ = 0;
  bool has_deleted_ = false;
  // Whether each transaction on the path succeeds, in the order met.
  absl::InlinedVector<bool, 8> decisions_;
  std::size_t next_decision_ = 0;
};

bool HasOperation(const TxnRequest& request, RequestOp::RequestCase kind) {
  const auto has = [kind](const RequestOp& op) {
    return op.request_case() == kind ||
           (op.has_request_txn() && HasOperation(op.request_txn(), kind));
  };
  return std::ranges::any_of(request.success(), has) || std::ranges::any_of(request.failure(), has);
}

}  // namespace

bool MayPut(const TxnRequest& request) { return HasOperation(request, RequestOp::kRequestPut); }

bool IsReadOnly(const TxnRequest& request) {
  return !MayPut(request) && !HasOperation(request, RequestOp::kRequestDeleteRange);
}

Result<std::vector<KeyRange>> Footprint(Writing& writing, const TxnRequest& request) {
  return Transaction(writing).Footprint(request);
}

Result<Reply> Transact(store::Reader& reader, const TxnRequest& request, const ReplyRoom& room) {
  return Transaction(reader, room).Run(request);
}

Result<Reply> Transact(Writing& writing, const TxnRequest& request) {
  return Transaction(writing).Run(request);
}

}  // namespace watchkv::state
