#include "state/list.h"

#include "base/wire.h"
#include "match/selection.h"

namespace watchkv::state {
namespace {

using store::Record;
using v1::ListResponse;

constexpr std::uint32_t kDefaultEntries = 1'000;
constexpr std::uint32_t kMostEntries = 10'000;
constexpr std::size_t kPageBytes = 1 << 20;

class Lister {
 public:
  Lister(store::Reader& reader, const v1::ListRequest& request, std::string prefix,
         store::Revision at)
      : reader_(reader), request_(request), prefix_(std::move(prefix)), at_(at) {}

  Result<std::string> Page(KeyRange rest) {
    const std::uint32_t limit =
        request_.limit() == 0 ? kDefaultEntries : std::min(request_.limit(), kMostEntries);
    for (std::uint32_t count = 0;;) {
      WATCHKV_ASSIGN_OR_RETURN(const Record first, FirstIn(rest));
      if (!first) break;
      const std::string_view path = first.key().substr(0, first.key().find('/', prefix_.size()));
      const bool below = path.size() < first.key().size();
      const KeyRange children = KeyRange::Prefix(std::string(path) + '/');
      WATCHKV_ASSIGN_OR_RETURN(const Record own,
                               reader_.Get(path, at_, !below && !request_.keys_only()));
      // A folder that is also a key was listed at that key, which comes before its children.
      if (!below || !own) {
        if (count++ == limit || page_.size() >= kPageBytes) {
          AppendToken(first.key());
          break;
        }
        WATCHKV_ASSIGN_OR_RETURN(const Record child, below ? first : FirstIn(children));
        AppendEntry(path.substr(prefix_.size()), own, static_cast<bool>(child));
      }
      rest.begin = below ? children.end : KeyAfter(path);
    }
    wire::AppendNumber(page_, ListResponse::kRevisionFieldNumber, at_);
    return std::move(page_);
  }

 private:
  Result<Record> FirstIn(const KeyRange& range) {
    Record first;
    WATCHKV_RETURN_IF_ERROR(
        reader_.Scan(range, {.at = at_, .values = false, .expected = 1}, [&](const Record& record) {
          first = record;
          return false;
        }));
    return first;
  }

  void AppendEntry(std::string_view name, const Record& own, bool has_children) {
    using Entry = ListResponse::Entry;
    std::string entry;
    if (own) store::AppendRecord(entry, Entry::kKvFieldNumber, own, request_.keys_only());
    wire::AppendBytes(entry, Entry::kNameFieldNumber, name);
    wire::AppendNumber(entry, Entry::kHasChildrenFieldNumber, has_children);
    wire::AppendBytes(page_, ListResponse::kEntriesFieldNumber, entry);
  }

  // A token is a KeyValue that holds the next key and the revision.
  void AppendToken(std::string_view next_key) {
    store::AppendRecord(page_, ListResponse::kNextPageTokenFieldNumber,
                        Record({.key = next_key, .mod_revision = at_}));
  }

  store::Reader& reader_;
  const v1::ListRequest& request_;
  const std::string prefix_;
  const store::Revision at_;
  std::string page_;
};

}  // namespace

KeyRange KeysBelow(const v1::ListRequest& request) {
  std::string prefix(match::TreeRoot(request.path()));
  if (!request.path().empty()) prefix.push_back('/');
  return KeyRange::Prefix(prefix);
}

Result<std::string> List(store::Reader& reader, const v1::ListRequest& request) {
  KeyRange rest = KeysBelow(request);
  std::string prefix = rest.begin;
  std::int64_t revision = request.revision();
  if (!request.page_token().empty()) {
    mvccpb::KeyValue token;
    if (!token.ParseFromString(request.page_token()) || token.mod_revision() <= 0 ||
        !rest.Contains(token.key())) {
      return Invalid("the page token is not from a list of this path");
    }
    rest.begin = token.key();
    revision = token.mod_revision();
  }
  WATCHKV_ASSIGN_OR_RETURN(const store::Revision at, reader.Resolve(revision));
  return Lister(reader, request, std::move(prefix), at).Page(std::move(rest));
}

}  // namespace watchkv::state
