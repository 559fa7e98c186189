#include "watch/recent_changes.h"

#include <algorithm>

namespace watchkv::watch {

void RecentChanges::Add(std::shared_ptr<const store::ChangeBatch> batch) {
  revision_ = batch->window.current;
  if (batch->changes.empty()) return;
  answers_.clear();
  unwanted_bytes_ += batch->bytes;
  bytes_ += batch->bytes;
  changes_ += batch->changes.size();
  batches_.push_back(std::move(batch));
}

void RecentChanges::Trim() {
  if (unwanted_bytes_ > kMaxBytes) return Reset(revision_);
  answers_.clear();
  while (bytes_ > kMaxBytes || changes_ > kMaxChanges) {
    bytes_ -= batches_.front()->bytes;
    changes_ -= batches_.front()->changes.size();
    batches_.pop_front();
  }
}

void RecentChanges::Reset(Revision revision) {
  answers_.clear();
  batches_.clear();
  bytes_ = changes_ = 0;
  revision_ = revision;
}

std::optional<Chunk> RecentChanges::Read(const Watcher& watcher, std::size_t& work) {
  for (const Answer& answer : answers_) {
    if (answer.first == watcher.next && answer.options == watcher.options &&
        answer.session == watcher.session && answer.selection == watcher.selection) {
      work += answer.chunk.changes().size() + 1;
      return answer.chunk;
    }
  }
  const std::size_t work_before = work;
  std::optional<Chunk> chunk = Search(watcher, work);
  // Copying a clause costs about as much as looking at this many changes.
  constexpr std::size_t kChangesPerClause = 8;
  if (chunk && work - work_before > kChangesPerClause * watcher.selection.clauses().size()) {
    if (answers_.size() == kMaxAnswers) answers_.pop_back();
    answers_.push_front(
        {watcher.selection, watcher.options, watcher.session, watcher.next, *chunk});
  }
  return chunk;
}

std::optional<Chunk> RecentChanges::Search(const Watcher& watcher, std::size_t& work) const {
  const ChangeId end{revision_ + 1};
  if (watcher.next < (batches_.empty() ? end : batches_.front()->changes.front().id)) {
    return std::nullopt;
  }
  Chunk chunk(watcher.options, kMessageBytes);
  auto batch = std::ranges::partition_point(
      batches_, [&](const auto& older) { return older->window.current < watcher.next.revision; });
  for (; batch != batches_.end(); ++batch) {
    const std::vector<Change>& changes = (*batch)->changes;
    const auto first = std::ranges::lower_bound(changes, watcher.next, {}, &Change::id);
    for (const Change& change : std::span(first, changes.end())) {
      ++work;
      if (!watcher.selection.Contains(change.record.key())) continue;
      const Interest interest = InterestIn(change, watcher.options, watcher.session);
      if (interest == Interest::kNeedsDisk) return std::nullopt;
      if (interest == Interest::kWanted && !chunk.Add(change)) {
        chunk.EndBefore(change.id);
        return chunk;
      }
    }
  }
  chunk.EndBefore(std::max(end, watcher.next));
  return chunk;
}

}  // namespace watchkv::watch
