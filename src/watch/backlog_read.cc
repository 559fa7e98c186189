#include "watch/backlog_read.h"

namespace watchkv::watch {
namespace {

// A read that finds little gives other watchers their turn after passing over this much.
constexpr std::size_t kScanBytes = 16 << 20;
// A backlog is dense if there is an event for each so many revisions.
constexpr Revision kDenseOneIn = 8;

}  // namespace

BacklogRead::BacklogRead(const Watcher& watcher, Revision through, std::size_t message_bytes)
    : chunk(watcher.options, message_bytes),
      search(watcher.search),
      selection_(watcher.selection),
      options_(watcher.options),
      session_(watcher.session),
      batch_(watcher.latest ? watcher.latest->batch : std::nullopt),
      first_(watcher.next),
      through_(batch_ ? batch_->last : through) {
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
  if (batch_ && batch_->first < reader.window().compacted) return Refuse(Refusal::kCompacted);
  chunk.EndBefore({through_ + 1});
  Result<bool> had_room = true;
  std::size_t scanned_bytes = 0;
  std::int64_t rows = 0;
  const auto visit = [&](const store::ChangeLog::Row& row) {
    ++rows;
    const bool tired = scanned_bytes > kScanBytes && row.id.index == 0;
    scanned_bytes += row.record.size();
    if (!tired) had_room = Offer(reader, row);
    if (!tired && had_room.value_or(false)) return true;
    chunk.EndBefore(row.id);
    return false;
  };
  const std::vector<KeyRange> ranges = selection_.Cover();
  const auto selected = [this](std::string_view key) { return selection_.Contains(key); };
  WATCHKV_RETURN_IF_ERROR(
      reader.ScanChanges({first_, through_, ranges, batch_.has_value(), search, selected}, visit));
  search = NextSearch(rows);
  return had_room.status();
}

store::IndexSearch BacklogRead::NextSearch(std::int64_t rows) const {
  if (chunk.next().revision > through_) return store::IndexSearch::kThorough;
  const Revision passed = chunk.next().revision - first_.revision;
  if (passed < kDenseOneIn * std::ssize(chunk.changes())) return store::IndexSearch::kNone;
  // Only the index can have left revisions out.
  return rows < passed ? store::IndexSearch::kThorough : store::IndexSearch::kBrief;
}

Result<bool> BacklogRead::Offer(store::Reader& reader, const store::ChangeLog::Row& row) {
  const std::string_view key = store::Fields::ParseKey(row.record);
  if (!selection_.Contains(key)) return true;
  if (batch_ && reader.LastChange(key, through_) != row.id.revision) return true;
  selected_any = true;
  const store::Fields fields = store::Fields::Parse(row.record);
  // In a batch, a change is measured against the last mark, not against a write that was skipped.
  const Revision before = (batch_ ? batch_->first : row.id.revision) - 1;
  Change change{.id = row.id,
                .record = store::Record::FromEncoded(row.record),
                .author = row.author,
                .deleted = fields.deleted(),
                .replaces = batch_ || fields.version != 1};
  if (InterestIn(change, options_, session_) == Interest::kNeedsDisk) {
    WATCHKV_ASSIGN_OR_RETURN(change.previous, reader.Get(key, before));
    change.replaces = static_cast<bool>(change.previous);
  }
  if (InterestIn(change, options_, session_) == Interest::kNone) return true;
  if (!options_.previous) change.previous = {};
  return chunk.Add(changes_.emplace_back(std::move(change)));
}

}  // namespace watchkv::watch
