#include "node/space_monitor.h"

#include <filesystem>

#include "base/log.h"
#include "base/memory.h"
#include "disk/room.h"
#include "net/limits.h"

namespace watchkv::node {
namespace {

using internal::Command;

constexpr auto kInterval = std::chrono::milliseconds(100);
// Enough to flush what is in memory and to go on deleting and compacting.
constexpr std::uint64_t kDiskReserveBytes = 256 << 20;
// RocksDB's buffers and caches, waiting writes, and quiet connections.
constexpr std::uint64_t kOtherMemoryBytes = 384 << 20;
// So that the alarm does not come and go with every write.
constexpr double kMarginToClear = 1.1;

std::uint64_t MostIndexBytes(std::uint64_t cache_bytes) {
  const std::uint64_t memory = MemoryLimitBytes();
  const std::uint64_t others = cache_bytes + kOtherMemoryBytes + net::SharedBufferBytes(memory);
  return (memory - std::min(others, memory * 3 / 4)) * 9 / 10;
}

internal::Alarm OwnNoSpace(const Replica& replica, bool automatic) {
  internal::Alarm alarm;
  alarm.mutable_member()->set_memberid(replica.identity().member_id());
  alarm.mutable_member()->set_alarm(etcdserverpb::NOSPACE);
  alarm.set_automatic(automatic);
  return alarm;
}

}  // namespace

std::string NoSpaceAlarm(const Replica& replica, bool automatic) {
  return OwnNoSpace(replica, automatic).SerializeAsString();
}

std::vector<internal::Alarm> ActiveAlarms(const Replica& replica) {
  std::vector<internal::Alarm> alarms = replica.alarms().List();
  const auto is_own = [&replica](const internal::Alarm& alarm) {
    return alarm.member().alarm() == etcdserverpb::NOSPACE &&
           alarm.member().memberid() == replica.identity().member_id();
  };
  if (disk::IsFull() && std::ranges::none_of(alarms, is_own)) {
    alarms.push_back(OwnNoSpace(replica, /*automatic=*/true));
  }
  return alarms;
}

SpaceMonitor::SpaceMonitor(net::EventLoop& loop, Node& node, Replica& replica,
                           std::size_t cache_bytes)
    : proposer_(node, loop),
      node_(node),
      replica_(replica),
      most_index_bytes_(MostIndexBytes(cache_bytes)),
      timer_(loop) {
  timer_.Start({}, [this] { Check(); });
}

void SpaceMonitor::Check() {
  timer_.Start(kInterval, [this] { Check(); });
  if (proposing_ || node_.failed()) return;
  std::optional<internal::Alarm> own;
  const Standing standing = node_.standing();
  for (const internal::Alarm& alarm : replica_.alarms().List()) {
    if (alarm.member().alarm() != etcdserverpb::NOSPACE) continue;
    const replication::MemberId whose = alarm.member().memberid();
    if (whose == node_.id()) own = alarm;
    // A member that has left cannot clear its own.
    if (alarm.automatic() && !replication::FindMember(*standing.members, whose)) {
      if (standing.leader == node_.id())
        return Propose(Command::kClearAlarm, alarm.SerializeAsString());
    }
  }
  const auto shortage = Shortage(own ? kMarginToClear : 1);
  if (own.has_value() == shortage.has_value() || (own && !own->automatic())) return;
  if (standing.leader == 0) return;
  if (shortage) {
    LogWarning("raising the NOSPACE alarm: " + *shortage +
               "; delete keys and compact, or add room");
  } else {
    LogInfo("clearing the NOSPACE alarm: there is room again");
  }
  Propose(shortage ? Command::kRaiseAlarm : Command::kClearAlarm,
          NoSpaceAlarm(replica_, /*automatic=*/true));
}

void SpaceMonitor::Propose(Command::KindCase kind, const std::string& alarm) {
  proposing_ = true;
  proposer_.Insist(kind, alarm, [this](const auto&) { proposing_ = false; });
}

std::optional<std::string> SpaceMonitor::Shortage(double margin) const {
  const auto raised = [margin](std::uint64_t bytes) {
    return static_cast<std::uint64_t>(static_cast<double>(bytes) * margin);
  };
  if (raised(replica_.store().usage().index_bytes + replica_.leases().bytes() +
             replica_.dirty_key_bytes()) > most_index_bytes_) {
    return "keys, their history, leases and observers' dirty keys nearly fill the memory";
  }
  std::error_code error;
  const std::filesystem::space_info disk = std::filesystem::space(replica_.data_dir(), error);
  // Writes that are waiting already will go into both the log and the store.
  const std::uint64_t reserve =
      std::min<std::uint64_t>(kDiskReserveBytes, disk.capacity / 2) + 2 * node_.waiting_bytes();
  if (!error && disk.available < raised(reserve)) {
    return "the disk is nearly full";
  }
  return std::nullopt;
}

}  // namespace watchkv::node
