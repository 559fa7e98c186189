// A file of the Raft log, sealed here so that the checksums hold, and then damaged. Reading it
// gives the frames that were written, all but a damaged last one, or else a refusal.
// Input: the harm | where (2 bytes) | payloads, each after its size (1 byte)
// Needs: replication
#include <fcntl.h>

#include <algorithm>

#include "internal/storage.pb.h"
#include "replication/segment.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

// Any other harm is a mask to change one byte with.
enum Harm : char { kNoHarm, kCutShort, kNotSealed };

struct WrittenFrame {
  std::string_view payload;
  std::size_t offset;
  std::size_t payload_end;
};

std::vector<WrittenFrame> WriteFrames(std::string_view input, std::uint64_t salt,
                                      std::string& file) {
  std::vector<WrittenFrame> frames;
  while (const std::size_t size = TakeByte(input)) {
    const std::string_view payload = input.substr(0, size);
    if (payload.empty()) break;
    input.remove_prefix(payload.size());
    std::string frame = std::string(replication::kFrameHeaderBytes, '\0').append(payload);
    frames.push_back({payload, file.size(), file.size() + frame.size()});
    replication::SealFrame(frame, salt, file.size());
    file += frame;
  }
  // What an earlier use left in the file.
  file += input;
  return frames;
}

// With a salt that stays the same, libFuzzer does find headers that check, with any size in them.
bool ReadAsItIs(std::string_view file) {
  const auto end = replication::ReadFrames(file, 0, [file](std::string_view payload) {
    WATCHKV_CHECK(file.find(payload) != file.npos);
    return absl::OkStatus();
  });
  return end.ok() && end->offset > 0;
}

bool RunSegment(std::string_view input) {
  const char harm = static_cast<char>(TakeByte(input));
  std::size_t where = TakeByte(input) << 8;
  where |= TakeByte(input);
  if (harm == kNotSealed) return ReadAsItIs(input);
  // As in the log, whoever chooses the bytes cannot know it.
  const std::uint64_t salt = std::hash<std::string_view>()(input);
  std::string file;
  const auto written = WriteFrames(input, salt, file);
  const std::string whole = file;
  if (harm == kCutShort) {
    file.resize(std::min(where, file.size()));
  } else if (where < file.size()) {
    file[where] = static_cast<char>(file[where] ^ harm);
  }
  const std::size_t first_change = std::ranges::mismatch(file, whole).in1 - file.begin();

  const Result<disk::File> opened = disk::File::Open(FileWith(file), O_RDONLY);
  std::size_t count = 0;
  bool decoded = true;
  const auto end = replication::ReadFrames(file, salt, [&](std::string_view payload) {
    WATCHKV_CHECK(count < written.size() && payload == written[count].payload);
    const auto alone = replication::ReadFrameAt(*opened, salt, written[count++].offset);
    WATCHKV_CHECK(alone.ok() && *alone == payload);
    decoded = internal::LogFrame().ParseFromString(*alone) && decoded;
    return absl::OkStatus();
  });
  if (count < written.size()) {
    WATCHKV_CHECK(first_change < written[count].payload_end);
    WATCHKV_CHECK(!replication::ReadFrameAt(*opened, salt, written[count].offset).ok());
  }
  // Nothing but the last frame may go missing in silence.
  WATCHKV_CHECK(end.ok() ? harm == kCutShort || count + 1 >= written.size()
                         : absl::IsDataLoss(end.status()) && count < written.size());
  return decoded && count > 0 && count == written.size();
}

const Target kSegmentTarget("log_segment", RunSegment, [] {
  internal::LogFrame frame;
  frame.set_first_index(1);
  frame.add_entries();
  const std::string payload = frame.SerializeAsString();
  const std::string sized = static_cast<char>(payload.size()) + payload;
  return Seeds{std::string{kNoHarm, 0, 0} + sized + sized + sized,
               std::string{kCutShort, 0, 40} + sized + std::string(40, '\0')};
});

}  // namespace
}  // namespace watchkv::fuzz
