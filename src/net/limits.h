// docs/limits.md states these for users.
#pragma once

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
// For HTTP/1.1 headers to be complete, or the body of a request that has been answered.
inline constexpr std::chrono::seconds kRequestPatience{30};

// A stream with this much queued is not writable.
inline constexpr std::size_t kStreamBacklogBytes = 64 << 10;

inline constexpr std::int32_t kStreamWindowBytes = 1 << 20;
inline constexpr std::int32_t kConnectionWindowBytes = 16 << 20;
inline constexpr std::size_t kMaxSocketReadBytes = 256 << 10;
inline constexpr std::size_t kSocketWriteBytes = 256 << 10;

}  // namespace watchkv::net
