#include "state/alarms.h"

#include "state/rows.h"

namespace watchkv::state {
namespace {

std::string RowKeyOf(const internal::Alarm& alarm) {
  return RowKey(RowKind::kAlarm,
                {static_cast<std::uint64_t>(alarm.member().alarm()), alarm.member().memberid()});
}

}  // namespace

absl::Status Alarms::Load(const disk::Database& database) {
  return LoadRows<internal::Alarm>(database, RowKind::kAlarm, [this](const internal::Alarm& row) {
    alarms_[RowKeyOf(row)] = row;
    NoteTypes();
    return absl::OkStatus();
  });
}

void Alarms::Raise(const internal::Alarm& alarm) {
  const std::lock_guard lock(mutex_);
  const auto [found, added] = alarms_.emplace(RowKeyOf(alarm), alarm);
  if (!alarm.automatic()) found->second.set_automatic(false);
  PutRow(batch_, found->first, found->second);
  NoteTypes();
}

bool Alarms::Clear(const internal::Alarm& alarm) {
  const std::lock_guard lock(mutex_);
  const auto found = alarms_.find(RowKeyOf(alarm));
  if (found == alarms_.end() || (alarm.automatic() && !found->second.automatic())) return false;
  DeleteRow(batch_, found->first);
  alarms_.erase(found);
  NoteTypes();
  return true;
}

absl::Status Alarms::Check(unsigned heeded) const {
  const unsigned active = types_ & heeded;
  if (active == 0) return absl::OkStatus();
  return Refuse((active & BitOf(etcdserverpb::CORRUPT)) != 0 ? Refusal::kCorrupt
                                                             : Refusal::kNoSpace);
}

std::vector<internal::Alarm> Alarms::List() const {
  const std::lock_guard lock(mutex_);
  std::vector<internal::Alarm> alarms;
  alarms.reserve(alarms_.size());
  for (const auto& [key, alarm] : alarms_) alarms.push_back(alarm);
  return alarms;
}

void Alarms::NoteTypes() {
  unsigned types = 0;
  for (const auto& [key, alarm] : alarms_) types |= BitOf(alarm.member().alarm());
  types_ = types;
}

}  // namespace watchkv::state
