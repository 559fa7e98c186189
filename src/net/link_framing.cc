#include "net/link_framing.h"

#include <fmt/core.h>

#include <boost/endian/conversion.hpp>

#include "base/check.h"

namespace watchkv::net {
namespace {

constexpr std::size_t kLengthBytes = 4;

std::size_t LengthAt(std::string_view bytes) {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(bytes.data()));
}

absl::Status TooLong(std::string_view start, std::size_t max_bytes) {
  const char* hint = "";
  if (start.starts_with("\x16\x03") || start.starts_with("\x15\x03")) {
    hint = "; the other side seems to speak TLS";
  } else if (start.starts_with("HTTP") || start.starts_with("GET ") || start.starts_with("PRI ")) {
    hint = "; the other side seems to speak HTTP";
  }
  return absl::ResourceExhaustedError(fmt::format("a message of {} bytes is over the limit of {}{}",
                                                  LengthAt(start), max_bytes, hint));
}

}  // namespace

void AppendLinkMessage(std::string& out, std::string_view head, std::string_view tail) {
  const std::size_t size = head.size() + tail.size();
  WATCHKV_CHECK(size <= UINT32_MAX);
  out.resize(out.size() + kLengthBytes);
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&out[out.size() - kLengthBytes]),
                               size);
  out.append(head).append(tail);
}

Result<std::optional<std::string_view>> LinkDecoder::Next(std::string_view& input,
                                                          std::size_t max_bytes) {
  if (std::exchange(kept_is_whole_, false)) std::string().swap(kept_);
  // Most messages arrive whole, and need no copy.
  if (kept_.empty() && input.size() >= kLengthBytes) {
    const std::size_t size = LengthAt(input);
    if (size <= max_bytes && input.size() - kLengthBytes >= size) {
      const std::string_view message = input.substr(kLengthBytes, size);
      input.remove_prefix(kLengthBytes + size);
      return message;
    }
  }
  const auto keep_up_to = [&](std::size_t size) {
    const std::string_view piece = input.substr(0, size - std::min(size, kept_.size()));
    kept_.append(piece);
    input.remove_prefix(piece.size());
    return kept_.size() >= size;
  };
  if (!keep_up_to(kLengthBytes)) return std::nullopt;
  if (LengthAt(kept_) > max_bytes) return TooLong(kept_, max_bytes);
  if (!keep_up_to(kLengthBytes + LengthAt(kept_))) return std::nullopt;
  kept_is_whole_ = true;
  return std::string_view(kept_).substr(kLengthBytes);
}

}  // namespace watchkv::net
