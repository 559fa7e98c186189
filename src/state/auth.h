#pragma once

#include <atomic>
#include <mutex>

#include "disk/database.h"
#include "state/policy.h"

namespace watchkv::state {

// The users and roles, and whether they count. Each change makes a new Policy and shows it at once,
// so no thread can see a later write without seeing the change too.
class Auth {
 public:
  explicit Auth(disk::Batch& batch) : batch_(batch) {}

  absl::Status Load(const disk::Database& database);
  absl::Status Change(const internal::AuthChange& change);

  // For the applying thread.
  const Policy& policy() const { return *policy_; }

  // These two are safe from any thread.
  std::shared_ptr<const Policy> Share() const;
  bool IsCurrent(const Policy* shared) const { return shared == current_; }

 private:
  void Publish(Policy policy);

  disk::Batch& batch_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  std::atomic<const Policy*> current_ = policy_.get();
};

// Keys in the state table.
std::string RowKeyOfUser(const std::string& name);
std::string RowKeyOfRole(const std::string& name);

}  // namespace watchkv::state
