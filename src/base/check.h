#pragma once

namespace watchkv {

[[noreturn]] void FailCheck(const char* condition, const char* file, int line);

}  // namespace watchkv

// For our own mistakes, never for a caller's. Stays on in release builds.
#define WATCHKV_CHECK(condition) \
  ((condition) ? void() : ::watchkv::FailCheck(#condition, __FILE__, __LINE__))
