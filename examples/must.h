// The examples' error handling and output.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/escaping.h>

#include <cstdlib>
#include <iostream>
#include <string>

inline std::string Printable(absl::string_view bytes) { return absl::CHexEscape(bytes); }

[[noreturn]] inline void Fail(absl::string_view why) {
  std::cerr << why << '\n';
  // Other threads may be running, so no destructors.
  std::_Exit(1);
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) Fail(Printable(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}
