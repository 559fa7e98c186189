#pragma once

#include <atomic>
#include <cstdint>

#include "base/histogram.h"

namespace watchkv::node {

// Safe to read from any thread.
struct WriteStats {
  Histogram log_syncs;
  Histogram store_commits;
  Counter puts;
  Counter deletes;
  Counter leader_changes;
  Counter checkpoints_installed;
  std::atomic<std::uint64_t> pending = 0;
  std::atomic<std::uint64_t> failed = 0;
  // The weight of this member's bundles that are not yet committed.
  std::atomic<std::size_t> waiting_bytes = 0;
  std::atomic<std::uint64_t> commit_index = 0;
  std::atomic<std::uint64_t> applied_index = 0;
};

}  // namespace watchkv::node
