#include "replication/raft_log.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/log.h"
#include "base/random_id.h"

namespace watchkv::replication {
namespace {

// When a small frame has to grow the file, it grows it by this much in zeros too.
constexpr std::size_t kGrowthBytes = 256 << 10;

absl::Status Damaged(const disk::Path& path, std::string_view why) {
  return absl::DataLossError(
      fmt::format("the log file {} cannot be used: {}; restore the data folder from a copy",
                  Quoted(path.native()), why));
}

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
  WATCHKV_ASSIGN_OR_RETURN(const auto names, disk::ListFolder(folder));
  for (const std::string& text : names) {
    if (const auto name = SegmentName::Parse(text)) {
      WATCHKV_RETURN_IF_ERROR(log.Recover(*name, replay));
    }
  }
  if (log.end_.torn) LogWarning("dropped a half-written batch from the end of the log");
  // A killed process may have left its last frame, or its last file's name, only in the kernel.
  if (log.file_) WATCHKV_RETURN_IF_ERROR(log.file_->Sync());
  WATCHKV_RETURN_IF_ERROR(disk::SyncFolder(folder));
  return log;
}

absl::Status RaftLog::Recover(const SegmentName& name, Replay replay) {
  if (!segments_.empty() && name.first_frame != next_frame_) {
    return Damaged(PathOf(segments_.back().name),
                   "its end is damaged, or the next file is missing");
  }
  next_frame_ = name.first_frame;
  segments_.push_back({name});
  WATCHKV_RETURN_IF_ERROR(OpenNewest(O_RDWR));
  WATCHKV_ASSIGN_OR_RETURN(const std::string bytes, file_->ReadAll());
  const auto end = ReadFrames(bytes, name.salt, [&](std::string_view payload) {
    WATCHKV_ASSIGN_OR_RETURN(internal::LogFrame frame, DecodeFrame(payload));
    Count(frame);
    return replay(frame, {name.first_frame, payload.data() - bytes.data() - kFrameHeaderBytes});
  });
  if (!end.ok()) return Damaged(PathOf(name), std::string(end.status().message()));
  end_ = *end;
  return absl::OkStatus();
}

Result<RaftLog::Place> RaftLog::Append(const internal::LogFrame& frame) {
  if (!file_ || end_.offset >= segment_bytes_) WATCHKV_RETURN_IF_ERROR(StartSegment());
  buffer_.assign(kFrameHeaderBytes, '\0');
  frame.AppendToString(&buffer_);
  SealFrame(buffer_, segments_.back().name.salt, end_.offset);
  const std::uint64_t frame_end = end_.offset + buffer_.size();
  if (frame_end > file_bytes_ && buffer_.size() < kGrowthBytes / 4) {
    buffer_.append(std::min<std::uint64_t>(kGrowthBytes, segment_bytes_), '\0');
  }
  WATCHKV_RETURN_IF_ERROR(file_->WriteAt(end_.offset, buffer_));
  WATCHKV_RETURN_IF_ERROR(file_->Sync());
  file_bytes_ = std::max(file_bytes_, end_.offset + buffer_.size());
  const Place place{segments_.back().name.first_frame, end_.offset};
  end_ = {frame_end};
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
    WATCHKV_RETURN_IF_ERROR(disk::Rename(PathOf(segments_.front().name), PathOf(name)));
    segments_.pop_front();
  }
  segments_.push_back({name});
  end_ = {};
  WATCHKV_RETURN_IF_ERROR(OpenNewest(O_RDWR | O_CREAT));
  return reuse ? absl::OkStatus() : disk::SyncFolder(folder_);
}

absl::Status RaftLog::OpenNewest(int flags) {
  WATCHKV_ASSIGN_OR_RETURN(file_, disk::File::Open(PathOf(segments_.back().name), flags));
  WATCHKV_ASSIGN_OR_RETURN(file_bytes_, file_->Size());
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
