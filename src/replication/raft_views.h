// Our types as libraft wants to see them. For Consensus only.
#pragma once

#include <deque>
#include <string>

#include "replication/entry_log.h"
#include "replication/libraft.h"

namespace watchkv::replication {

// libraft takes over each configuration that it is given.
raft_configuration ConfigurationOf(const Membership& membership);

// Entries for one step. libraft reads no data but a membership's, so only that is passed.
class EntryViews {
 public:
  // `batch` is what libraft may free. For the entries that it never frees, anything but null.
  explicit EntryViews(void* batch) : batch_(batch) {}

  // `membership` is null for the other types, and for one that libraft will not look at.
  void Add(Term term, Entry::Type type, const Membership* membership);

  raft_entry* data() { return views_.data(); }
  unsigned size() const { return static_cast<unsigned>(views_.size()); }

 private:
  void* batch_;
  std::vector<raft_entry> views_;
  std::vector<std::unique_ptr<void, decltype(&raft_free)>> configurations_;
};

}  // namespace watchkv::replication
