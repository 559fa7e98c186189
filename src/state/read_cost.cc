#include "state/read_cost.h"

#include "state/range.h"
#include "state/reply_size.h"

namespace watchkv::state {
namespace {

using TxnOps = google::protobuf::RepeatedPtrField<etcdserverpb::RequestOp>;

ReadCost CostOfBranch(store::Reader& reader, const TxnOps& ops) {
  ReadCost sum;
  for (const etcdserverpb::RequestOp& op : ops) {
    const ReadCost cost = op.has_request_range() ? CostOf(reader, op.request_range())
                                                 : CostOf(reader, op.request_txn());
    sum.reply_bytes += cost.reply_bytes;
    sum.peak_bytes += cost.peak_bytes;
  }
  return sum;
}

}  // namespace

ReadCost CostOf(store::Reader& reader, const etcdserverpb::RangeRequest& request) {
  using etcdserverpb::RangeRequest;
  const auto bytes_of = [&reader](const RangeRequest& asked) {
    return ReplyBytes(reader, asked, /*after_deletes=*/false).value_or(0);
  };
  const std::size_t bytes = bytes_of(request);
  ReadCost cost{bytes, bytes,
                request.limit() <= 0 && !request.keys_only() && !HasRevisionBounds(request)};
  if (request.sort_target() == RangeRequest::KEY) return cost;
  // A ranking holds up to twice what is wanted, and the values if it goes by them.
  RangeRequest ranked = request;
  ranked.set_keys_only(request.keys_only() && request.sort_target() != RangeRequest::VALUE);
  cost.peak_bytes += 2 * (ranked.keys_only() == request.keys_only() ? bytes : bytes_of(ranked));
  return cost;
}

ReadCost CostOf(store::Reader& reader, const etcdserverpb::TxnRequest& request) {
  const ReadCost success = CostOfBranch(reader, request.success());
  const ReadCost failure = CostOfBranch(reader, request.failure());
  const std::size_t bytes = std::max(success.reply_bytes, failure.reply_bytes);
  return {bytes, bytes + std::max(success.peak_bytes, failure.peak_bytes)};
}

}  // namespace watchkv::state
