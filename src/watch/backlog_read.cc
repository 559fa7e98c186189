#include "watch/backlog_read.h"

namespace watchkv::watch {
namespace {

// A read that finds little gives other watchers their turn after passing over this much.
constexpr std::size_t kScanBytes = 16 << 20;

}  // namespace

BacklogRead::BacklogRead(const Watcher& watcher, Revision through)
    : chunk(watcher.options),
      selection_(watcher.selection),
      options_(watcher.options),
      first_(watcher.next),
      through_(through) {
  if (watcher.snapshot) snapshot = *watcher.snapshot;
}

void BacklogRead::Run(store::Reader& reader) {
  status = snapshot ? ReadSnapshot(reader) : ReadChanges(reader);
}

absl::Status BacklogRead::ReadSnapshot(store::Reader& reader) {
  WATCHKV_ASSIGN_OR_RETURN(snapshot->revision, reader.Resolve(snapshot->revision));
  const auto selected = [this](std::string_view key) { return selection_.Contains(key); };
  const store::ScanOptions scan{
      .at = snapshot->revision, .values = !options_.keys_only, .wants = selected};
  std::size_t bytes = 0;
  for (KeyRange& range : selection_.Cover()) {
    range.begin = std::max(range.begin, snapshot->next_key);
    WATCHKV_RETURN_IF_ERROR(reader.Scan(range, scan, [&](const store::Record& record) {
      records.push_back(record);
      bytes += record.size();
      return bytes < kMessageBytes;
    }));
    if (bytes >= kMessageBytes) {
      snapshot->next_key = KeyAfter(records.back().key());
      return absl::OkStatus();
    }
  }
  snapshot_done = true;
  return absl::OkStatus();
}

absl::Status BacklogRead::ReadChanges(store::Reader& reader) {
  chunk.EndBefore({through_ + 1});
  Result<bool> had_room = true;
  std::size_t scanned_bytes = 0;
  const auto visit = [&](ChangeId id, std::string_view encoded) {
    if (id.revision > through_) return false;
    const bool tired = scanned_bytes > kScanBytes && id.index == 0;
    scanned_bytes += encoded.size();
    if (!tired) had_room = Offer(reader, id, encoded);
    if (!tired && had_room.value_or(false)) return true;
    chunk.EndBefore(id);
    return false;
  };
  WATCHKV_RETURN_IF_ERROR(reader.ScanChanges(first_, selection_.Cover(), visit));
  return had_room.status();
}

Result<bool> BacklogRead::Offer(store::Reader& reader, ChangeId id, std::string_view encoded) {
  if (!selection_.Contains(store::Fields::ParseKey(encoded))) return true;
  const store::Fields fields = store::Fields::Parse(encoded);
  Change change{.id = id,
                .record = store::Record::FromEncoded(encoded),
                .deleted = fields.deleted(),
                .replaces = fields.version != 1};
  if (InterestIn(change, options_) == Interest::kNeedsDisk) {
    WATCHKV_ASSIGN_OR_RETURN(change.previous, reader.Get(fields.key, id.revision - 1));
    if (!change.previous) return absl::DataLossError("the store has lost a previous value");
  }
  if (InterestIn(change, options_) == Interest::kNone) return true;
  if (!options_.previous) change.previous = {};
  return chunk.Add(changes_.emplace_back(std::move(change)));
}

}  // namespace watchkv::watch
