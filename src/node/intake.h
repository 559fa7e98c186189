#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>

#include "node/entry_parts.h"

namespace watchkv::node {

// The bundles that a leader has been given in this term, on their way into entries.
class Intake {
 public:
  // Drops a bundle that a later one of its origin has overtaken: the origin counts on that.
  void Add(const Part& part, std::shared_ptr<const std::string> commands);
  bool empty() const { return queue_.empty(); }
  // Whatever has gathered, up to a few MiB.
  std::string TakeEntry(std::int64_t unix_ms);

 private:
  struct Waiting {
    Part part;
    std::shared_ptr<const std::string> commands;
  };

  std::deque<Waiting> queue_;
  // By origin.
  absl::flat_hash_map<std::uint64_t, std::uint64_t> last_sequence_;
};

}  // namespace watchkv::node
