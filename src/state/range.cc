#include "state/range.h"

#include <algorithm>
#include <vector>

#include "base/wire.h"
#include "state/reply_size.h"

namespace watchkv::state {
namespace {

using etcdserverpb::RangeRequest;
using etcdserverpb::RangeResponse;
using store::Fields;
using store::Record;

constexpr std::size_t kNoLimit = std::numeric_limits<std::int64_t>::max();

bool WithinBounds(const RangeRequest& request, const Fields& fields) {
  const auto within = [](std::int64_t value, std::int64_t least, std::int64_t most) {
    return (least == 0 || value >= least) && (most == 0 || value <= most);
  };
  return within(fields.mod_revision, request.min_mod_revision(), request.max_mod_revision()) &&
         within(fields.create_revision, request.min_create_revision(),
                request.max_create_revision());
}

// Keeps the first `wanted` of the records that it is given, in the request's order.
// Ties stay in the order given.
class Ranking {
 public:
  Ranking(const RangeRequest& request, std::size_t wanted) : request_(request), wanted_(wanted) {}

  void Add(const Record& record) {
    const Fields fields = record.fields();
    Ranked& ranked = ranked_.emplace_back(Ranked{{}, record});
    if (request_.sort_target() == RangeRequest::VERSION) ranked.rank.first = fields.version;
    if (request_.sort_target() == RangeRequest::CREATE) ranked.rank.first = fields.create_revision;
    if (request_.sort_target() == RangeRequest::MOD) ranked.rank.first = fields.mod_revision;
    if (request_.sort_target() == RangeRequest::VALUE) ranked.rank.second = fields.value;
    ranked.arrival = arrivals_++;
    bytes_ += BytesOf(record);
    if (ranked_.size() / 2 > wanted_) Cut();
  }

  bool FitsIn(std::size_t bytes) {
    if (bytes_ <= bytes) return true;
    Cut();
    // With less to spare, every few records would mean another sort.
    return bytes_ <= bytes / 4 * 3;
  }

  void ForEach(absl::FunctionRef<bool(const Record&)> visit) {
    Cut();
    for (const Ranked& ranked : ranked_) {
      if (!visit(ranked.record)) break;
    }
  }

 private:
  struct Ranked {
    std::pair<std::int64_t, std::string_view> rank;
    Record record;
    std::size_t arrival = 0;
  };

  void Cut() {
    const bool descending = request_.sort_order() == RangeRequest::DESCEND;
    std::ranges::sort(ranked_, [descending](const Ranked& a, const Ranked& b) {
      if (a.rank == b.rank) return a.arrival < b.arrival;
      return descending ? b.rank < a.rank : a.rank < b.rank;
    });
    for (; ranked_.size() > wanted_; ranked_.pop_back()) bytes_ -= BytesOf(ranked_.back().record);
  }

  // A value that was not asked for is the cache's.
  std::size_t BytesOf(const Record& record) const {
    const bool values = !request_.keys_only() || request_.sort_target() == RangeRequest::VALUE;
    return sizeof(Ranked) + (values ? record.size() : record.key().size());
  }

  const RangeRequest& request_;
  const std::size_t wanted_;
  std::vector<Ranked> ranked_;
  std::size_t arrivals_ = 0;
  std::size_t bytes_ = 0;
};

// Appends the records asked for, and returns how many qualify, counting to one past the limit.
Result<std::size_t> AppendKvs(store::Reader& reader, const RangeRequest& request,
                              const KeyRange& range, store::Revision at, std::size_t limit,
                              const ReplyRoom& room, std::string& out) {
  const bool bounded = HasRevisionBounds(request);
  const bool by_key = request.sort_target() == RangeRequest::KEY;
  const bool backwards = by_key && request.sort_order() == RangeRequest::DESCEND;
  // With a sort target but no order, etcd cuts first and sorts what is left. So do we.
  const bool scan_all = !by_key && (bounded || request.sort_order() != RangeRequest::NONE);
  const store::ScanOptions options{
      .at = at,
      .direction = backwards ? store::Direction::kDescending : store::Direction::kAscending,
      .values = !request.keys_only() || request.sort_target() == RangeRequest::VALUE,
      .expected = scan_all || bounded ? kNoLimit : limit + 1};

  std::size_t found = 0;
  const auto append = [&](const Record& record) {
    if (++found <= limit) AppendKv(out, record, request.keys_only());
    return found <= limit && out.size() <= room.most_bytes();
  };
  Ranking ranking(request, limit + 1);
  std::size_t ranked = 0;
  bool fits = true;
  WATCHKV_RETURN_IF_ERROR(reader.Scan(range, options, [&](const Record& record) {
    if (bounded && !WithinBounds(request, record.fields())) return true;
    if (by_key) return append(record);
    ranking.Add(record);
    if (room.granted_bytes && !ranking.FitsIn(*room.granted_bytes)) return fits = false;
    return scan_all || ++ranked <= limit;
  }));
  if (!by_key && fits) ranking.ForEach(append);
  if (!fits || out.size() > room.most_bytes()) return room.Exceeded();
  return found;
}

}  // namespace

bool InKeyOrder(const RangeRequest& request) {
  return request.sort_target() == RangeRequest::KEY &&
         request.sort_order() != RangeRequest::DESCEND;
}

bool HasRevisionBounds(const RangeRequest& request) {
  return request.min_mod_revision() != 0 || request.max_mod_revision() != 0 ||
         request.min_create_revision() != 0 || request.max_create_revision() != 0;
}

void AppendKv(std::string& response, const Record& record, bool keys_only) {
  store::AppendRecord(response, RangeResponse::kKvsFieldNumber, record, keys_only);
}

Result<Reply> Range(store::Reader& reader, const RangeRequest& request, const ReplyRoom& room) {
  WATCHKV_ASSIGN_OR_RETURN(const store::Revision at, reader.Resolve(request.revision()));
  const KeyRange range = RangeOf(request);
  const std::size_t limit = request.limit() > 0 ? request.limit() : kNoLimit;
  Reply reply{.revision = reader.window().current};

  room.Reserve(reply.body);
  std::size_t count = 0;
  if (!request.count_only()) {
    WATCHKV_ASSIGN_OR_RETURN(count, AppendKvs(reader, request, range, at, limit, room, reply.body));
  }
  const bool more = count > limit;
  if (request.count_only() || more || HasRevisionBounds(request)) {
    WATCHKV_ASSIGN_OR_RETURN(count, reader.Count(range, at));
  }
  wire::AppendNumber(reply.body, RangeResponse::kMoreFieldNumber, more);
  wire::AppendNumber(reply.body, RangeResponse::kCountFieldNumber, count);
  return reply;
}

}  // namespace watchkv::state
