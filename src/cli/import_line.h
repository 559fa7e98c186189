#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace watchkv::cli {

struct ImportedKey {
  std::string key;
  std::string value;
  // It had a lease where it came from.
  bool leased = false;
};

// Reads one line as `export` writes it. The error says what is wrong with it.
absl::StatusOr<ImportedKey> ParseImportLine(std::string_view line);

}  // namespace watchkv::cli
