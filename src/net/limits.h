// docs/limits.md states these for users.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace watchkv::net {

// As in etcd, a message may exceed the request limit by this, so that most oversize writes get
// etcd's error.
inline constexpr std::size_t kMessageSlackBytes = 512 << 10;
inline constexpr std::size_t kMaxHeaderBytes = 64 << 10;
inline constexpr std::uint32_t kMaxStreamsPerConnection = 1 << 17;
// Requests half received and replies not yet taken, on one connection.
inline constexpr std::size_t kMaxBufferedBytesPerConnection = 512 << 20;

// Of an HTTP request that has been answered already.
inline constexpr std::size_t kMaxDroppedBodyBytes = 16 << 20;
inline constexpr int kSweepsOfPatience = 3;

// Unfinished requests and unread replies of all connections, and what their open calls and watches
// may keep.
constexpr std::size_t SharedBufferBytes(std::uint64_t memory_bytes) {
  return std::min<std::uint64_t>(memory_bytes / 4, 4ULL << 30);
}
constexpr std::size_t SharedKeptBytes(std::uint64_t memory_bytes) {
  return SharedBufferBytes(memory_bytes) / 2;
}

// One connection is allowed for each so much of the memory. With TLS, a quiet one takes a third.
inline constexpr std::size_t kMemoryPerConnection = 192 << 10;
// Past the limit, so many on each loop are kept for so long, to be told why.
inline constexpr std::size_t kMaxRefusedConnections = 8;
inline constexpr std::chrono::seconds kRefusalTime{2};

// An open call counts as this, its headers and its first message.
inline constexpr std::size_t kKeptBytesPerCall = 1 << 10;
inline constexpr std::size_t kKeptBytesPerSelector = 512;
// A connection may keep this much whatever the others do.
inline constexpr std::size_t kAssuredKeptBytes = 16 << 10;
// A reply up to this size never waits for memory.
inline constexpr std::size_t kSmallReplyBytes = 2 << 20;

// A stream with this much queued is not writable.
inline constexpr std::size_t kStreamBacklogBytes = 64 << 10;

inline constexpr std::int32_t kStreamWindowBytes = 1 << 20;
inline constexpr std::int32_t kConnectionWindowBytes = 16 << 20;
inline constexpr std::size_t kMaxSocketReadBytes = 256 << 10;
inline constexpr std::size_t kSocketWriteBytes = 256 << 10;
inline constexpr std::size_t kTlsRecordBytes = 16 << 10;

}  // namespace watchkv::net
