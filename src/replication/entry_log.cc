#include "replication/entry_log.h"

#include <algorithm>

#include "base/check.h"

namespace watchkv::replication {
namespace {

constexpr std::uint64_t kDataInMemoryBytes = 32 << 20;
// More than a slot takes, so that a limit in bytes also bounds the slots.
constexpr std::uint64_t kBytesPerEntry = 512;

}  // namespace

absl::Status EntryLog::Create(const disk::Path& folder, const Position& start) {
  EntryLog log;
  const auto refuse = [](auto&, auto) {
    return absl::FailedPreconditionError("it should be empty");
  };
  // Only one frame is written, so no room is made for more.
  WATCHKV_ASSIGN_OR_RETURN(log.files_, RaftLog::Open(folder, refuse, /*segment_bytes=*/0));
  log.SetVote(start.term(), 0);
  log.Restart(start);
  return log.Sync();
}

Result<EntryLog> EntryLog::Open(const disk::Path& folder, const Position& applied, bool installed,
                                std::uint64_t file_bytes) {
  EntryLog log;
  const auto replay = [&](auto& frame, auto place) { return log.Replay(frame, place, applied); };
  WATCHKV_ASSIGN_OR_RETURN(log.files_, RaftLog::Open(folder, replay, file_bytes));
  WATCHKV_RETURN_IF_ERROR(log.Join(folder, applied, installed));
  return log;
}

Result<RaftLog::Survey> EntryLog::Inspect(
    const disk::Path& folder, const Position& applied, bool installed,
    absl::FunctionRef<absl::Status(const internal::LogFrame&)> visit) {
  EntryLog log;
  const auto replay = [&](auto& frame, auto place) {
    WATCHKV_RETURN_IF_ERROR(visit(frame));
    return log.Replay(frame, place, applied);
  };
  WATCHKV_ASSIGN_OR_RETURN(const RaftLog::Survey survey, RaftLog::Inspect(folder, replay));
  WATCHKV_RETURN_IF_ERROR(log.Join(folder, applied, installed));
  return survey;
}

absl::Status EntryLog::Replay(internal::LogFrame& frame, RaftLog::Place place,
                              const Position& applied) {
  const Index index = frame.first_index();
  if (index == 0) return absl::DataLossError("a frame has no index");
  // The oldest file may begin anywhere, and may hold entries that a later frame replaces.
  if (frame.restarts() || !replayed_any_ || index < first_) {
    if (index > applied.index() + 1) {
      return absl::DataLossError("the entries before it are in neither the log nor the store");
    }
    slots_.clear();
    first_ = first_in_memory_ = index;
    replayed_any_ = true;
  }
  if (index > last() + 1) return absl::DataLossError("the entries before a frame are missing");
  Cut(index);
  for (Entry& entry : *frame.mutable_entries()) {
    Append(std::move(entry));
    slots_.back().place = place;
  }
  synced_ = last();
  term_ = frame.term();
  voted_for_ = frame.voted_for();
  commit_ = frame.commit();
  DropOldData();
  return absl::OkStatus();
}

absl::Status EntryLog::Join(const disk::Path& folder, const Position& applied, bool installed) {
  if (!replayed_any_) return disk::Damaged(folder, "it holds no log");
  if (first_ == applied.index() + 1) term_before_ = applied.term();
  if (applied.index() > last() || TermAt(applied.index()) != applied.term()) {
    if (!installed) return disk::Damaged(folder, "it does not lead up to what the store holds");
    Restart(applied);
  }
  commit_ = std::clamp(commit_, applied.index(), last());
  return absl::OkStatus();
}

Term EntryLog::TermAt(Index index) const {
  if (index + 1 == first_) return term_before_;
  return index >= first_ && index <= last() ? At(index).term : 0;
}

Result<const Entry*> EntryLog::Load(Index index) {
  WATCHKV_CHECK(index >= first_ && index <= last());
  const Slot& slot = At(index);
  if (slot.entry) return slot.entry.get();
  if (!read_place_ || read_place_->segment != slot.place.segment ||
      read_place_->offset != slot.place.offset) {
    WATCHKV_ASSIGN_OR_RETURN(read_frame_, files_->Read(slot.place));
    read_place_ = slot.place;
  }
  return &read_frame_.entries(static_cast<int>(index - read_frame_.first_index()));
}

std::uint64_t EntryLog::BytesFrom(Index index) const {
  index = std::max(index, first_);
  return index > last() ? 0 : total_bytes_ - At(index).bytes_before;
}

Index EntryLog::FirstWithin(std::uint64_t bytes) const {
  const auto too_old = [&](const Slot& slot) { return total_bytes_ - slot.bytes_before > bytes; };
  return first_ + (std::ranges::partition_point(slots_, too_old) - slots_.begin());
}

void EntryLog::SetVote(Term term, MemberId voted_for) {
  if (term != term_ || voted_for != voted_for_) vote_synced_ = false;
  term_ = term;
  voted_for_ = voted_for;
}

void EntryLog::Append(Entry entry) {
  const std::uint64_t before = total_bytes_;
  total_bytes_ += kBytesPerEntry + entry.data().size();
  slots_.push_back(
      {entry.term(), entry.type(), before, {}, std::make_unique<Entry>(std::move(entry))});
}

void EntryLog::Cut(Index index) {
  for (; last() >= index; slots_.pop_back()) total_bytes_ = slots_.back().bytes_before;
  synced_ = std::min(synced_, last());
  first_in_memory_ = std::min(first_in_memory_, index);
}

void EntryLog::Restart(const Position& position) {
  slots_.clear();
  synced_ = commit_ = position.index();
  first_ = first_in_memory_ = position.index() + 1;
  term_before_ = position.term();
  restarts_ = true;
}

absl::Status EntryLog::Sync() {
  internal::LogFrame frame;
  frame.set_term(term_);
  frame.set_voted_for(voted_for_);
  frame.set_first_index(synced_ + 1);
  frame.set_restarts(restarts_);
  frame.set_commit(commit_);
  // The frame only borrows the entries.
  auto& entries = *frame.mutable_entries();
  for (Index index = synced_ + 1; index <= last(); ++index) {
    entries.UnsafeArenaAddAllocated(At(index).entry.get());
  }
  const Result<RaftLog::Place> place = files_->Append(frame);
  while (!entries.empty()) entries.UnsafeArenaReleaseLast();
  if (!place.ok()) return place.status();
  while (synced_ < last()) At(++synced_).place = *place;
  vote_synced_ = true;
  restarts_ = false;
  DropOldData();
  return absl::OkStatus();
}

void EntryLog::DropOldData() {
  // The newest always stays: it is about to be applied.
  while (first_in_memory_ < synced_ && BytesFrom(first_in_memory_) > kDataInMemoryBytes) {
    At(first_in_memory_++).entry.reset();
  }
}

void EntryLog::ForgetBefore(Index index) {
  for (; first_ < index; ++first_, slots_.pop_front()) term_before_ = slots_.front().term;
  first_in_memory_ = std::max(first_in_memory_, first_);
  if (read_place_ && first_ >= read_frame_.first_index() + read_frame_.entries_size()) {
    read_place_.reset();
    read_frame_ = {};
  }
}

absl::Status EntryLog::TrimFiles(Index flushed, std::size_t spares) {
  return files_->Trim(std::min(flushed, first_ - 1), spares);
}

}  // namespace watchkv::replication
