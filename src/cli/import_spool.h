#pragma once

#include <cstdio>
#include <memory>

#include "cli/data_commands.h"

namespace watchkv::cli {

// An import's keys, all checked, in a temporary file that has no name. So what is written is what
// was checked, whether it came from a pipe or from a file that has changed since.
class ImportSpool {
 public:
  struct Entry {
    // The size of its Put, which is how it is sent when alone.
    std::int64_t put_bytes() const;
    // What it adds to a transaction.
    std::int64_t txn_bytes() const;

    std::int64_t line = 0;
    std::string key;
    std::string value;
  };

  // Reads the whole input. An error names the first bad line.
  static Result<ImportSpool> Fill(const ImportCommand& command, admin::Progress& progress);

  std::int64_t size() const { return size_; }
  std::int64_t leased() const { return leased_; }
  // In the input's order. Call it `size` times.
  Result<Entry> Take();

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  explicit ImportSpool(Stream file) : file_(std::move(file)) {}

  absl::Status Add(std::int64_t number, std::string_view line, std::int64_t max_request_bytes);

  Stream file_;
  std::int64_t size_ = 0;
  std::int64_t leased_ = 0;
};

}  // namespace watchkv::cli
