#pragma once

#include <cstdint>
#include <string>

#include "admin/progress.h"
#include "base/status.h"

namespace watchkv::admin {

struct FolderSummary {
  std::uint64_t store_id = 0;
  // Of what the store has flushed.
  std::int64_t revision = 0;
  std::int64_t compacted = 0;
  std::int64_t changes = 0;
  std::int64_t state_rows = 0;
  std::int64_t log_files = 0;
  std::int64_t log_batches = 0;
  // In the log only. The next start applies them.
  std::int64_t unapplied_entries = 0;
};

// Verifies a data folder that no server is using, and changes nothing in it. Fails at the first
// damage. What a crash may leave, and a start puts right, is only noted.
Result<FolderSummary> Check(const std::string& data_dir, Progress& progress);

}  // namespace watchkv::admin
