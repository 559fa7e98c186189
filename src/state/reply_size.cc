#include "state/reply_size.h"

#include "state/range.h"

namespace watchkv::state {
namespace {

constexpr std::size_t kAll = SIZE_MAX;

Result<std::size_t> BytesNow(store::Reader& reader, const KeyRange& range) {
  WATCHKV_ASSIGN_OR_RETURN(const auto size, reader.Measure(range, {.at = reader.window().current}));
  return size.total;
}

}  // namespace

Result<std::size_t> ReplyBytes(store::Reader& reader, const etcdserverpb::RangeRequest& request,
                               bool after_deletes) {
  if (request.count_only()) return 0;
  WATCHKV_ASSIGN_OR_RETURN(const store::Revision at, reader.Resolve(request.revision()));
  const std::size_t limit = request.limit() > 0 ? request.limit() : kAll;
  const bool takes_the_first = InKeyOrder(request) && !HasRevisionBounds(request) && !after_deletes;
  WATCHKV_ASSIGN_OR_RETURN(
      const auto size,
      reader.Measure(
          RangeOf(request),
          {.at = at, .values = !request.keys_only(), .expected = takes_the_first ? limit : kAll}));
  return limit > size.total ? size.total : std::min(size.total, limit * size.largest);
}

Result<std::size_t> ReplyBytes(store::Reader& reader, const etcdserverpb::PutRequest& request) {
  return request.prev_kv() ? BytesNow(reader, KeyRange::Single(request.key())) : 0;
}

Result<std::size_t> ReplyBytes(store::Reader& reader,
                               const etcdserverpb::DeleteRangeRequest& request) {
  return request.prev_kv() ? BytesNow(reader, RangeOf(request)) : 0;
}

}  // namespace watchkv::state
