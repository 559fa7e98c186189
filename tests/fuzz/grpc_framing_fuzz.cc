// gRPC's messages, plain and gzipped, must come out the same however the bytes arrive.
// Input: how to cut | flags | the bytes of a request
// Needs: net ZLIB::ZLIB
#define ZLIB_CONST
#include <zlib.h>

#include "net/grpc_framing.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

enum FramingFlag : char { kAllowGzip = 1, kSmallLimit = 2, kCompressInput = 4 };

struct Received {
  bool operator==(const Received&) const = default;

  std::vector<std::string> messages;
  absl::Status status;
};

Received Receive(std::string_view bytes, unsigned char pattern, bool gzip, std::size_t limit) {
  Received received;
  std::string buffer;
  std::string scratch;
  for (const auto& piece : Cut(bytes, pattern)) {
    std::string_view rest = buffer.append(ViewOf(piece));
    while (true) {
      const auto message = net::TakeMessage(rest, gzip, limit, scratch);
      received.status = message.status();
      if (!message.ok()) return received;
      if (!*message) break;
      WATCHKV_CHECK((*message)->size() <= limit);
      received.messages.emplace_back(**message);
    }
    buffer.erase(0, buffer.size() - rest.size());
  }
  return received;
}

std::string Framed(const std::vector<std::string>& messages, unsigned char pattern) {
  net::MessageQueue queue;
  std::string bytes;
  for (const std::string& message : messages) {
    queue.Push(message);
    queue.MoveTo(bytes, std::min<std::size_t>(pattern, queue.bytes()));
  }
  queue.MoveTo(bytes, queue.bytes());
  return bytes;
}

std::string FramedWithGzip(std::string_view text) {
  std::string packed(2 * text.size() + 64, '\0');
  z_stream gzip{.next_in = reinterpret_cast<const Bytef*>(text.data()),
                .avail_in = static_cast<uInt>(text.size()),
                .next_out = reinterpret_cast<Bytef*>(packed.data()),
                .avail_out = static_cast<uInt>(packed.size())};
  constexpr int kSmallestGzipWindow = 9 + 16;
  deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, kSmallestGzipWindow, 1, Z_DEFAULT_STRATEGY);
  WATCHKV_CHECK(deflate(&gzip, Z_FINISH) == Z_STREAM_END);
  packed.resize(gzip.total_out);
  deflateEnd(&gzip);
  return Framed({packed}, 0).replace(0, 1, "\1");
}

bool RunFraming(std::string_view input) {
  const unsigned char pattern = TakeByte(input);
  const unsigned char flags = TakeByte(input);
  const std::size_t limit = flags & kSmallLimit ? 100 : 1 << 16;
  // No fuzzer guesses gzip's checksum.
  if (flags & kCompressInput) {
    const Received received = Receive(FramedWithGzip(input), pattern, true, limit);
    WATCHKV_CHECK(received.status.ok() ? received.messages == Seeds{std::string(input)}
                                       : absl::IsResourceExhausted(received.status));
    return received.status.ok();
  }
  const Received whole = Receive(input, 0, flags & kAllowGzip, limit);
  WATCHKV_CHECK(Receive(input, pattern, flags & kAllowGzip, limit) == whole);
  const Received echoed = Receive(Framed(whole.messages, pattern), 0, false, limit);
  WATCHKV_CHECK(echoed == Received{whole.messages});
  return whole.status.ok() && !whole.messages.empty();
}

const Target kFramingTarget("grpc_framing", RunFraming, [] {
  return Seeds{std::string{3, 0} + Framed({"one", "", "three"}, 0),
               std::string{7, kAllowGzip} + FramedWithGzip(std::string(300, 'a')),
               std::string{1, kCompressInput | kSmallLimit} + std::string(100, 'a')};
});

}  // namespace
}  // namespace watchkv::fuzz
