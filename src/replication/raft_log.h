#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "disk/appender.h"
#include "disk/mark.h"
#include "internal/storage.pb.h"
#include "replication/segment.h"

namespace watchkv::replication {

// Raft's entries, term and vote on disk: the only thing that a write waits to have synced.
// Its files are reused, so that they seldom grow. For one thread. After any failure, it must not be
// written again. On a full disk, writes wait as disk/room.h says.
class RaftLog {
 public:
  // Where a frame is. It holds across restarts, until the frame's file is trimmed.
  struct Place {
    // The number of the file's first frame.
    std::uint64_t segment = 0;
    std::uint64_t offset = 0;
  };

  // Calls `replay` with each frame, oldest first. All of them are durable when this returns.
  using Replay = absl::FunctionRef<absl::Status(internal::LogFrame&, Place)>;
  static Result<RaftLog> Open(const disk::Path& folder, Replay replay, std::uint64_t segment_bytes);
  RaftLog(RaftLog&&) = default;
  RaftLog& operator=(RaftLog&&) = default;
  // A clean stop: from now on, not even the last frame can pass for one that a crash tore.
  ~RaftLog();

  struct Survey {
    std::size_t files;
    // The last frame is half written, and Open would drop it.
    bool torn;
  };
  // Checks and replays as Open does, but changes nothing.
  static Result<Survey> Inspect(const disk::Path& folder, Replay replay);
  // Of the Mark that says how many frames there must be, and which file is the newest.
  static disk::Path MarkPath(const disk::Path& folder) { return folder / "SYNCED"; }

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
  absl::Status OpenNewest(std::uint64_t offset);
  absl::Status Load(Replay replay);
  absl::Status Recover(const SegmentName& name, Replay replay);
  absl::Status CheckEnd(const disk::Mark::Numbers& mark) const;
  absl::Status SettleEnd();
  absl::Status WriteMark();
  absl::Status StartSegment();
  void Count(const internal::LogFrame& frame);
  std::size_t CountTrimmed() const;

  disk::Path folder_;
  std::uint64_t segment_bytes_;
  std::deque<Segment> segments_;
  std::uint64_t next_frame_ = 0;
  std::uint64_t trimmed_index_ = 0;
  std::unique_ptr<disk::Mark> mark_;
  // The newest segment whose name is durable.
  SegmentName marked_;
  std::optional<disk::Appender> newest_;
  SegmentEnd end_;
  // Where the last frame that was replayed begins.
  std::uint64_t last_offset_ = 0;
  std::string buffer_;
};

}  // namespace watchkv::replication
