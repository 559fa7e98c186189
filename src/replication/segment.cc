#include "replication/segment.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <boost/endian/buffers.hpp>
#include <charconv>
#include <cstring>

namespace watchkv::replication {
namespace {

constexpr std::size_t kAlignment = 8;

struct Header {
  std::uint64_t Checksum(std::uint64_t salt, std::uint64_t offset) const {
    return XXH3_64bits_withSeed(&payload_checksum, sizeof(Header) - sizeof(checksum),
                                salt ^ offset);
  }

  bool Matches(std::string_view payload) const {
    return XXH3_64bits(payload.data(), payload.size()) == payload_checksum.value();
  }

  boost::endian::little_uint64_buf_t checksum;
  boost::endian::little_uint64_buf_t payload_checksum;
  boost::endian::little_uint64_buf_t payload_size;
};
static_assert(sizeof(Header) == kFrameHeaderBytes);

std::uint64_t Align(std::uint64_t size) {
  return (size + kAlignment - 1) / kAlignment * kAlignment;
}

// `bytes` are the file's from `offset` on.
std::optional<Header> ParseHeader(std::string_view bytes, std::uint64_t salt,
                                  std::uint64_t offset) {
  if (bytes.size() < sizeof(Header)) return std::nullopt;
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof(Header));
  // The size rules out most non-frames without hashing.
  const std::uint64_t size = header.payload_size.value();
  if (size == 0 || size > UINT32_MAX) return std::nullopt;
  if (header.checksum.value() != header.Checksum(salt, offset)) return std::nullopt;
  return header;
}

std::optional<Header> HeaderAt(std::string_view file, std::uint64_t salt, std::uint64_t offset) {
  return offset < file.size() ? ParseHeader(file.substr(offset), salt, offset) : std::nullopt;
}

absl::Status DamagedFrame(std::uint64_t offset) {
  return absl::DataLossError(fmt::format("the frame at byte {} is damaged", offset));
}

}  // namespace

std::optional<SegmentName> SegmentName::Parse(const std::string& name) {
  constexpr int kDigits = 16;
  SegmentName parsed;
  if (name.size() != parsed.ToString().size()) return std::nullopt;
  std::from_chars(&name[0], &name[kDigits], parsed.first_frame, 16);
  std::from_chars(&name[kDigits + 1], &name[2 * kDigits + 1], parsed.salt, 16);
  return parsed.ToString() == name ? std::optional(parsed) : std::nullopt;
}

std::string SegmentName::ToString() const {
  return fmt::format("{:016x}-{:016x}.log", first_frame, salt);
}

void SealFrame(std::string& frame, std::uint64_t salt, std::uint64_t offset) {
  const std::string_view payload = std::string_view(frame).substr(sizeof(Header));
  Header header{};
  header.payload_checksum = XXH3_64bits(payload.data(), payload.size());
  header.payload_size = payload.size();
  header.checksum = header.Checksum(salt, offset);
  std::memcpy(frame.data(), &header, sizeof(Header));
  frame.resize(Align(frame.size()));
}

Result<SegmentEnd> ReadFrames(std::string_view file, std::uint64_t salt,
                              absl::FunctionRef<absl::Status(std::string_view)> visit) {
  SegmentEnd end;
  while (const auto header = HeaderAt(file, salt, end.offset)) {
    const std::string_view payload =
        file.substr(end.offset + sizeof(Header), header->payload_size.value());
    end.torn = !header->Matches(payload);
    if (end.torn) break;
    WATCHKV_RETURN_IF_ERROR(visit(payload));
    end.offset += Align(sizeof(Header) + payload.size());
  }
  for (std::uint64_t later = end.offset + kAlignment; later < file.size(); later += kAlignment) {
    if (HeaderAt(file, salt, later)) return DamagedFrame(end.offset);
  }
  return end;
}

Result<std::string> ReadFrameAt(const disk::File& file, std::uint64_t salt, std::uint64_t offset) {
  WATCHKV_ASSIGN_OR_RETURN(const std::string head, file.ReadAt(offset, sizeof(Header)));
  const std::optional<Header> header = ParseHeader(head, salt, offset);
  if (!header) return DamagedFrame(offset);
  Result<std::string> payload = file.ReadAt(offset + sizeof(Header), header->payload_size.value());
  return !payload.ok() || header->Matches(*payload) ? std::move(payload) : DamagedFrame(offset);
}

}  // namespace watchkv::replication
