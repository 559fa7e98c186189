#include "net/grpc_framing.h"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/endian/conversion.hpp>
#include <charconv>

namespace watchkv::net {
namespace {

constexpr std::size_t kPrefixBytes = 5;

absl::Status Inflate(std::string_view compressed, std::size_t max_bytes, std::string& out) {
  constexpr int kGzipOnly = MAX_WBITS + 16;
  z_stream gzip{.next_in = reinterpret_cast<const Bytef*>(compressed.data()),
                .avail_in = static_cast<uInt>(compressed.size())};
  int state = inflateInit2(&gzip, kGzipOnly);
  while (state == Z_OK && gzip.total_out <= max_bytes) {
    out.resize(std::min(2 * (gzip.total_out + compressed.size()) + 1, max_bytes + 1));
    gzip.next_out = reinterpret_cast<Bytef*>(&out[gzip.total_out]);
    gzip.avail_out = out.size() - gzip.total_out;
    state = inflate(&gzip, Z_NO_FLUSH);
  }
  out.resize(gzip.total_out);
  inflateEnd(&gzip);
  if (out.size() > max_bytes) {
    return absl::ResourceExhaustedError(
        fmt::format("grpc: received message after decompression larger than max ({} vs. {})",
                    out.size(), max_bytes));
  }
  if (state != Z_STREAM_END || gzip.avail_in != 0) {
    return absl::InternalError("grpc: failed to decompress the received message");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckMessageSize(std::size_t size, std::size_t max_bytes) {
  if (size <= max_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("grpc: received message larger than max ({} vs. {})", size, max_bytes));
}

Result<std::optional<std::string_view>> TakeMessage(std::string_view& input, bool gzip,
                                                    std::size_t max_bytes, std::string& scratch) {
  if (input.size() < kPrefixBytes) return std::nullopt;
  const auto* prefix = reinterpret_cast<const unsigned char*>(input.data());
  const std::size_t size = boost::endian::load_big_u32(prefix + 1);
  WATCHKV_RETURN_IF_ERROR(CheckMessageSize(size, max_bytes));
  if (input.size() < kPrefixBytes + size) return std::nullopt;
  const std::string_view payload = input.substr(kPrefixBytes, size);
  input.remove_prefix(kPrefixBytes + size);
  if (prefix[0] == 0) return payload;
  if (prefix[0] != 1 || !gzip) {
    return absl::InternalError("grpc: a message is flagged compressed, but not with gzip");
  }
  WATCHKV_RETURN_IF_ERROR(Inflate(payload, max_bytes, scratch));
  return scratch;
}

void MessageQueue::Push(std::string message) {
  // A stream that never quite empties would otherwise collect the husks of sent messages.
  if (front_ > messages_.size() / 2) {
    messages_.erase(messages_.begin(), messages_.begin() + std::exchange(front_, 0));
  }
  bytes_ += kPrefixBytes + message.size();
  messages_.push_back(std::move(message));
}

void MessageQueue::MoveTo(std::string& out, std::size_t count) {
  bytes_ -= count;
  const auto take = [&](std::string_view bytes) {
    bytes = bytes.substr(0, count);
    out.append(bytes);
    count -= bytes.size();
    sent_ += bytes.size();
  };
  while (count > 0) {
    std::string& message = messages_[front_];
    if (sent_ < kPrefixBytes) {
      std::array<char, kPrefixBytes> prefix{};
      boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&prefix[1]), message.size());
      take(std::string_view(prefix.data(), prefix.size()).substr(sent_));
    }
    if (count > 0) take(std::string_view(message).substr(sent_ - kPrefixBytes));
    if (sent_ == kPrefixBytes + message.size()) {
      std::string().swap(message);
      sent_ = 0;
      ++front_;
    }
  }
  // So that one burst does not leave its stream large.
  constexpr std::size_t kUsualMessages = 64;
  if (bytes_ == 0 && messages_.capacity() > kUsualMessages) {
    decltype(messages_)().swap(messages_);
    front_ = 0;
  }
}

std::optional<std::chrono::nanoseconds> ParseTimeout(std::string_view text) {
  using namespace std::chrono_literals;
  constexpr std::string_view kUnitNames = "HMSmun";
  constexpr std::array<std::chrono::nanoseconds, 6> kUnits{1h, 1min, 1s, 1ms, 1us, 1ns};
  // Eight digits of hours would overflow the clock.
  constexpr std::chrono::nanoseconds kLongest = std::chrono::years(100);

  if (text.size() < 2 || text.size() > 9) return std::nullopt;
  const std::size_t unit = kUnitNames.find(text.back());
  std::uint32_t count = 0;
  text.remove_suffix(1);
  const char* digits_end = text.data() + text.size();
  if (unit == std::string_view::npos ||
      std::from_chars(&text.front(), digits_end, count).ptr != digits_end) {
    return std::nullopt;
  }
  return kUnits[unit] * std::min<std::int64_t>(count, kLongest / kUnits[unit]);
}

std::string EncodeStatusMessage(std::string_view text) {
  constexpr std::size_t kLongest = 1024;
  std::string encoded;
  for (const unsigned char byte : text.substr(0, kLongest)) {
    if (byte >= ' ' && byte <= '~' && byte != '%') {
      encoded.push_back(static_cast<char>(byte));
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

}  // namespace watchkv::net
