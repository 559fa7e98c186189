#pragma once

#include <deque>
#include <optional>

#include "disk/file.h"
#include "internal/storage.pb.h"
#include "replication/segment.h"

namespace watchkv::replication {

// Raft's entries, term and vote on disk: the only thing that a write waits to have synced.
// Files are overwritten rather than grown where possible, since a sync that changes no metadata
// is quicker. For one thread. After any failure, it must not be written again.
class RaftLog {
 public:
  static constexpr std::uint64_t kSegmentBytes = 16 << 20;

  // Where a frame is. It holds across restarts, until the frame's file is trimmed.
  struct Place {
    // The number of the file's first frame.
    std::uint64_t segment = 0;
    std::uint64_t offset = 0;
  };

  // Calls `replay` with each frame, oldest first. All of them are durable when this returns.
  using Replay = absl::FunctionRef<absl::Status(internal::LogFrame&, Place)>;
  static Result<RaftLog> Open(const disk::Path& folder, Replay replay,
                              std::uint64_t segment_bytes = kSegmentBytes);

  // Durable when it returns.
  Result<Place> Append(const internal::LogFrame& frame);
  // Fails with kNotFound if its file is gone, and with kDataLoss if it does not check.
  Result<internal::LogFrame> Read(Place place) const;

  // Entries up to `index` are no longer needed. Keeps up to `spares` of their files for reuse.
  absl::Status Trim(std::uint64_t index, std::size_t spares);
  // The files that are still needed.
  std::size_t live_segments() const { return segments_.size() - CountTrimmed(); }

 private:
  struct Segment {
    SegmentName name;
    std::uint64_t last_index = 0;
  };

  RaftLog(disk::Path folder, std::uint64_t segment_bytes)
      : folder_(std::move(folder)), segment_bytes_(segment_bytes) {}

  disk::Path PathOf(const SegmentName& name) const { return folder_ / name.ToString(); }
  absl::Status OpenNewest(int flags);
  absl::Status Recover(const SegmentName& name, Replay replay);
  absl::Status StartSegment();
  void Count(const internal::LogFrame& frame);
  std::size_t CountTrimmed() const;

  disk::Path folder_;
  std::uint64_t segment_bytes_;
  std::deque<Segment> segments_;
  std::uint64_t next_frame_ = 0;
  std::uint64_t trimmed_index_ = 0;
  // Of the newest segment.
  std::optional<disk::File> file_;
  std::uint64_t file_bytes_ = 0;
  SegmentEnd end_;
  std::string buffer_;
};

}  // namespace watchkv::replication
