// A reader's walk back through the versions of one key.
#include <shared_mutex>

#include "store/core.h"
#include "store/reader.h"

namespace watchkv::store {

Result<Revision> Reader::ScanVersions(std::string_view key, Revision last, bool values,
                                      absl::FunctionRef<bool(const Change&)> visit) {
  constexpr std::size_t kBytesPerLookup = 1 << 10;
  for (bool wanted = true;;) {
    std::shared_lock lock(core_.lock);
    const KeyEntry* entry = core_.index.Find(key);
    const Version* version = entry ? entry->Through(last) : nullptr;
    // The compactor may have yet to remove the older ones, and the answer must not depend on that.
    if (!version ||
        (version->revision < window_.compacted && version != entry->At(window_.compacted))) {
      return 0;
    }
    if (!wanted) return version->revision;
    Change change{.id = version->id(), .deleted = version->deleted != 0};
    Pick pick = values && !change.deleted ? PickVersion(*entry, *version, values) : Pick();
    lock.unlock();

    WATCHKV_RETURN_IF_ERROR(Spend(kBytesPerLookup));
    if (!values) {
      change.record = Record({.key = key, .mod_revision = change.id.revision});
    } else if (!change.deleted) {
      WATCHKV_ASSIGN_OR_RETURN(change.record, Fetch(std::move(pick), /*displace=*/false));
    } else {
      // Only the log knows whether it was an expiry.
      WATCHKV_RETURN_IF_ERROR(RequireDisk());
      const auto take = [&change](const ChangeLog::Row& row) {
        change.record = Record::FromEncoded(row.record);
        change.author = row.author;
        return true;
      };
      WATCHKV_RETURN_IF_ERROR(core_.log.Visit(change.id, take).status());
    }
    wanted = visit(change);
    last = change.id.revision - 1;
  }
}

}  // namespace watchkv::store
