#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "disk/database.h"
#include "internal/storage.pb.h"

namespace watchkv::state {

// The alarms that are active. They refuse most writes before those reach the log, so that a
// refused write takes no space. The const methods are safe from any thread.
class Alarms {
 public:
  explicit Alarms(disk::Batch& batch) : batch_(batch) {}

  absl::Status Load(const disk::Database& database);
  void Raise(const internal::Alarm& alarm);
  // Returns whether it was active. An automatic clear leaves an alarm that was not automatic.
  bool Clear(const internal::Alarm& alarm);

  static unsigned BitOf(etcdserverpb::AlarmType type) { return 1U << type; }
  bool Has(etcdserverpb::AlarmType type) const { return (types_ & BitOf(type)) != 0; }
  bool any() const { return types_ != 0; }
  // Fails if one is active whose bit is set in `heeded`.
  absl::Status Check(unsigned heeded) const;
  std::vector<internal::Alarm> List() const;

 private:
  void NoteTypes();

  disk::Batch& batch_;
  mutable std::mutex mutex_;
  // By row key.
  std::map<std::string, internal::Alarm> alarms_;
  std::atomic<unsigned> types_ = 0;
};

}  // namespace watchkv::state
