#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "disk/file.h"

namespace watchkv::replication {

// The layout of one file of the Raft log: frames, each a multiple of 8 bytes long.
//
//   header checksum (8) | payload checksum (8) | payload size (8) | payload | padding
//
// The header's checksum is seeded with the file's salt and the frame's offset. So neither what an
// earlier use left in the file nor a value that imitates a frame can pass for one.
inline constexpr std::size_t kFrameHeaderBytes = 24;

struct SegmentName {
  static std::optional<SegmentName> Parse(const std::string& name);
  std::string ToString() const;

  // Frames are numbered through the whole log, which shows if any are missing.
  std::uint64_t first_frame = 0;
  std::uint64_t salt = 0;
};

// `frame` is room for the header, then the payload. Fills in the header and adds the padding.
void SealFrame(std::string& frame, std::uint64_t salt, std::uint64_t offset);

struct SegmentEnd {
  // Where the next frame goes.
  std::uint64_t offset = 0;
  // A frame was begun there and not finished.
  bool torn = false;
};

// Visits each payload in turn. Only the last frame can have been torn by a crash, so a bad frame
// with a good one after it fails with kDataLoss.
Result<SegmentEnd> ReadFrames(std::string_view file, std::uint64_t salt,
                              absl::FunctionRef<absl::Status(std::string_view)> visit);

// The payload of the frame at `offset`. Fails with kDataLoss if it does not check.
Result<std::string> ReadFrameAt(const disk::File& file, std::uint64_t salt, std::uint64_t offset);

}  // namespace watchkv::replication
