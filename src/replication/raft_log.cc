#include "replication/raft_log.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/log.h"
#include "base/random_id.h"
#include "disk/room.h"

namespace watchkv::replication {
namespace {

using disk::Damaged;

Result<internal::LogFrame> DecodeFrame(std::string_view payload) {
  internal::LogFrame frame;
  if (!frame.ParseFromArray(payload.data(), static_cast<int>(payload.size()))) {
    return absl::DataLossError("a frame cannot be decoded");
  }
  return frame;
}

}  // namespace

Result<RaftLog> RaftLog::Open(const disk::Path& folder, Replay replay,
                              std::uint64_t segment_bytes) {
  RaftLog log(folder, segment_bytes);
  WATCHKV_RETURN_IF_ERROR(log.Load(replay));
  if (log.end_.torn) {
    LogWarning("dropped a half-written batch from the end of the log file " +
               Quoted(log.PathOf(log.segments_.back().name).native()));
  }
  WATCHKV_RETURN_IF_ERROR(log.SettleEnd());
  return log;
}

RaftLog::~RaftLog() {
  // Without it, the next start is as after a crash.
  if (mark_ && WriteMark().ok()) mark_->Sync().IgnoreError();
}

Result<RaftLog::Survey> RaftLog::Inspect(const disk::Path& folder, Replay replay) {
  RaftLog log(folder, 0);
  WATCHKV_RETURN_IF_ERROR(log.Load(replay));
  return Survey{log.segments_.size(), log.end_.torn};
}

absl::Status RaftLog::Load(Replay replay) {
  if (disk::IsMissing(folder_)) return Damaged(folder_, "it is missing");
  WATCHKV_ASSIGN_OR_RETURN(const auto names, disk::ListFolder(folder_));
  for (const std::string& text : names) {
    if (const auto name = SegmentName::Parse(text)) {
      WATCHKV_RETURN_IF_ERROR(Recover(*name, replay));
    }
  }
  WATCHKV_ASSIGN_OR_RETURN(const auto mark, disk::Mark::Read(MarkPath(folder_)));
  return mark ? CheckEnd(*mark) : absl::OkStatus();
}

absl::Status RaftLog::CheckEnd(const disk::Mark::Numbers& mark) const {
  const auto [frames, first_frame, salt] = mark;
  if (next_frame_ >= frames && (frames == 0 || segments_.back().name.first_frame >= first_frame)) {
    return absl::OkStatus();
  }
  const disk::Path newest = PathOf({first_frame, salt});
  if (disk::IsMissing(newest)) return Damaged(newest, "it is missing");
  return Damaged(newest, fmt::format("it is damaged or cut short at byte {}", end_.offset));
}

absl::Status RaftLog::SettleEnd() {
  // A killed process may have left its last frame, or its last file's name, only in the kernel.
  // If that frame's sync failed, the kernel even takes it for written, so it is written again.
  if (!segments_.empty()) {
    WATCHKV_ASSIGN_OR_RETURN(const disk::File file,
                             disk::File::Open(PathOf(segments_.back().name), O_RDONLY));
    WATCHKV_ASSIGN_OR_RETURN(std::string last,
                             file.ReadAt(last_offset_, end_.offset - last_offset_));
    // No checksum covers its padding, which may have been cut off. The next frame must follow it.
    last.resize(end_.offset - last_offset_);
    WATCHKV_RETURN_IF_ERROR(OpenNewest(last_offset_));
    WATCHKV_RETURN_IF_ERROR(newest_->Append(last));
    marked_ = segments_.back().name;
  }
  WATCHKV_ASSIGN_OR_RETURN(disk::Mark mark, disk::Mark::Open(MarkPath(folder_)));
  WATCHKV_RETURN_IF_ERROR(disk::SyncFolder(folder_));
  mark_ = std::make_unique<disk::Mark>(std::move(mark));
  return WriteMark();
}

absl::Status RaftLog::WriteMark() {
  return mark_->Write({next_frame_, marked_.first_frame, marked_.salt});
}

absl::Status RaftLog::Recover(const SegmentName& name, Replay replay) {
  if (!segments_.empty() && name.first_frame != next_frame_) {
    return Damaged(PathOf(segments_.back().name),
                   "its end is damaged, or the next file is missing");
  }
  next_frame_ = name.first_frame;
  segments_.push_back({name});
  WATCHKV_ASSIGN_OR_RETURN(const disk::File file, disk::File::Open(PathOf(name), O_RDONLY));
  last_offset_ = 0;
  WATCHKV_ASSIGN_OR_RETURN(const std::string bytes, file.ReadAll());
  const auto end = ReadFrames(bytes, name.salt, [&](std::string_view payload) {
    WATCHKV_ASSIGN_OR_RETURN(internal::LogFrame frame, DecodeFrame(payload));
    Count(frame);
    last_offset_ = payload.data() - bytes.data() - kFrameHeaderBytes;
    return replay(frame, {name.first_frame, last_offset_});
  });
  if (!end.ok()) return Damaged(PathOf(name), std::string(end.status().message()));
  end_ = *end;
  return absl::OkStatus();
}

Result<RaftLog::Place> RaftLog::Append(const internal::LogFrame& frame) {
  if (!newest_ || end_.offset >= segment_bytes_) WATCHKV_RETURN_IF_ERROR(StartSegment());
  buffer_.assign(kFrameHeaderBytes, '\0');
  frame.AppendToString(&buffer_);
  SealFrame(buffer_, segments_.back().name.salt, end_.offset);
  // The mark is not synced, so a power cut may leave an earlier one. That is still true.
  WATCHKV_RETURN_IF_ERROR(WriteMark());
  WATCHKV_RETURN_IF_ERROR(newest_->Append(buffer_));
  const Place place{segments_.back().name.first_frame, end_.offset};
  end_ = {end_.offset + buffer_.size()};
  Count(frame);
  return place;
}

Result<internal::LogFrame> RaftLog::Read(Place place) const {
  const auto segment = std::ranges::find(segments_, place.segment,
                                         [](const Segment& each) { return each.name.first_frame; });
  if (segment == segments_.end()) return absl::NotFoundError("the log has been trimmed");
  const disk::Path path = PathOf(segment->name);
  WATCHKV_ASSIGN_OR_RETURN(const disk::File file, disk::File::Open(path, O_RDONLY));
  const Result<std::string> payload = ReadFrameAt(file, segment->name.salt, place.offset);
  Result<internal::LogFrame> frame = payload.ok() ? DecodeFrame(*payload) : payload.status();
  if (!absl::IsDataLoss(frame.status())) return frame;
  return Damaged(path, std::string(frame.status().message()));
}

absl::Status RaftLog::StartSegment() {
  const SegmentName name{next_frame_, RandomId()};
  const bool reuse = CountTrimmed() > 0;
  if (reuse) {
    WATCHKV_RETURN_IF_ERROR(disk::WhenThereIsRoom(
        [&] { return disk::Rename(PathOf(segments_.front().name), PathOf(name)); }));
    segments_.pop_front();
  }
  segments_.push_back({name});
  end_ = {};
  WATCHKV_RETURN_IF_ERROR(OpenNewest(0));
  if (!reuse) WATCHKV_RETURN_IF_ERROR(disk::SyncFolder(folder_));
  marked_ = name;
  WATCHKV_RETURN_IF_ERROR(WriteMark());
  return mark_->Sync();
}

absl::Status RaftLog::OpenNewest(std::uint64_t offset) {
  WATCHKV_ASSIGN_OR_RETURN(
      newest_, disk::Appender::Open(PathOf(segments_.back().name), offset, segment_bytes_));
  return absl::OkStatus();
}

void RaftLog::Count(const internal::LogFrame& frame) {
  ++next_frame_;
  std::uint64_t& last_index = segments_.back().last_index;
  last_index = std::max(last_index, frame.first_index() + frame.entries_size() - 1);
}

absl::Status RaftLog::Trim(std::uint64_t index, std::size_t spares) {
  trimmed_index_ = index;
  // Oldest first, and each durably, so that a crash leaves no hole.
  while (CountTrimmed() > spares) {
    WATCHKV_RETURN_IF_ERROR(disk::RemoveAll(PathOf(segments_.front().name)));
    segments_.pop_front();
  }
  return absl::OkStatus();
}

std::size_t RaftLog::CountTrimmed() const {
  // The newest frame holds the term and the vote, so its segment always stays.
  std::size_t count = 0;
  while (count + 1 < segments_.size() && segments_[count].last_index <= trimmed_index_ &&
         segments_[count + 1].name.first_frame < next_frame_) {
    ++count;
  }
  return count;
}

}  // namespace watchkv::replication
