#include "state/range_pager.h"

#include "base/wire.h"

namespace watchkv::state {
namespace {

using etcdserverpb::RangeResponse;

constexpr std::size_t kPieceBytes = 512 << 10;

}  // namespace

RangePager::RangePager(etcdserverpb::RangeRequest request)
    : request_(std::move(request)), rest_(RangeOf(request_)) {}

Result<Reply> RangePager::Next(store::Reader& reader) {
  Reply reply{.revision = first_revision_ != 0 ? first_revision_ : reader.window().current};
  WATCHKV_ASSIGN_OR_RETURN(
      const store::Revision at,
      reader.Resolve(request_.revision() > 0 ? request_.revision() : reply.revision));

  std::int64_t sent = sent_;
  const auto at_limit = [&] { return request_.limit() > 0 && sent == request_.limit(); };
  // Set if the scan stops at a record that it does not take.
  std::optional<KeyRange> rest;
  const auto take = [&](const store::Record& record) {
    if (request_.count_only() || at_limit() || reply.body.size() >= kPieceBytes) {
      rest = {std::string(record.key()), rest_.end};
      return false;
    }
    AppendKv(reply.body, record, request_.keys_only());
    ++sent;
    return true;
  };
  const bool values = !request_.keys_only() && !request_.count_only();
  WATCHKV_RETURN_IF_ERROR(reader.Scan(rest_, {.at = at, .values = values}, take));

  if (rest && !at_limit() && !request_.count_only()) {
    rest_ = *std::move(rest);
    sent_ = sent;
    first_revision_ = reply.revision;
    return reply;
  }
  WATCHKV_ASSIGN_OR_RETURN(const std::int64_t unsent, rest ? reader.Count(*rest, at) : 0);
  wire::AppendNumber(reply.body, RangeResponse::kMoreFieldNumber, rest && at_limit());
  wire::AppendNumber(reply.body, RangeResponse::kCountFieldNumber, sent + unsent);
  done_ = true;
  return reply;
}

}  // namespace watchkv::state
