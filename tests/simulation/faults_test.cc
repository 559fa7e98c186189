// Random writes, reads and changes of members under random faults. WATCHKV_SIMULATION_SEEDS=A-B
// chooses the seeds.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include "cluster.h"

namespace watchkv::simulation {
namespace {

using internal::Command;
using ChangeKind = node::MemberChange::Kind;

struct Tally {
  std::size_t acknowledged = 0;
  std::size_t refused = 0;
  std::size_t unknown = 0;
  std::size_t reads = 0;
  std::size_t changes = 0;
  std::size_t leaders = 0;
  std::size_t checkpoints = 0;
};

class Ordeal {
 public:
  Ordeal(unsigned seed, Tally& tally)
      : cluster_(seed, 1 + 2 * static_cast<int>(seed % 3), {.catch_up_bytes = (seed % 4) << 13}),
        dice_(cluster_.dice),
        tally_(tally) {}

  std::vector<std::string> Run() {
    constexpr int kSteps = 700;
    cluster_.conditions = {.jitter_ms = dice_.Below(30),
                           .loss_percent = dice_.Below(10),
                           .full_percent = dice_.Below(20),
                           .lag_ms = dice_.Below(10),
                           .checkpoint_ms = 1 + dice_.Below(1000)};
    for (int step = 0; step < kSteps && cluster_.faults().empty(); ++step) {
      cluster_.RunFor(dice_.Below(100));
      Act(cluster_[1 + dice_.Below(cluster_.ids().size())]);
    }
    if (cluster_.faults().empty()) Settle();
    tally_.leaders += cluster_.leaders();
    tally_.checkpoints += cluster_.checkpoints_installed;
    return cluster_.faults();
  }

 private:
  enum class Outcome { kUnknown, kAcknowledged, kRefused };

  void Act(Member& member) {
    const int roll = dice_.Below(1000);
    if (roll < 8) return member.Crash();
    if (roll < 16) return member.CrashBeforeNextSync();
    if (roll < 24) return member.Pause(dice_.Below(4000));
    if (roll < 34) return cluster_.Isolate(member.id());
    if (roll < 54) return cluster_.Cut(member.id(), 1 + dice_.Below(cluster_.ids().size()));
    if (roll < 84) return cluster_.Heal();
    if (roll < 200) return member.Start();
    if (roll < 205)
      return member.up() ? member.replica().database().Share()->Flush().IgnoreError() : void();
    if (roll < 250) return ChangeMembers();
    if (roll < 450) return WriteAnything(member);
    for (const MemberId id : cluster_.ids()) {
      dice_.OneIn(2) ? WriteOnce(cluster_[id]) : Read(cluster_[id]);
    }
  }

  void WriteOnce(Member& member) {
    const std::string key = "once/" + std::to_string(outcomes_.size());
    outcomes_[key] = Outcome::kUnknown;
    member.Put(key, [this, key, &member](const Result<state::Reply>& reply) {
      if (RefusalOf(reply.status()) == Refusal::kNoLeader) outcomes_[key] = Outcome::kRefused;
      if (!reply.ok()) return;
      outcomes_[key] = Outcome::kAcknowledged;
      if (member.VersionOf(key) != 1) cluster_.Fault(key + " was answered before it could be read");
    });
  }

  void Read(Member& member) {
    member.AwaitFresh([this, &member, least = cluster_.revision()](const absl::Status& fresh) {
      if (!fresh.ok()) return;
      ++tally_.reads;
      if (member.replica().store().window().current < least) cluster_.Fault("a read was stale");
    });
  }

  // Whatever these do, each member must make the same of them.
  void WriteAnything(Member& member) {
    const std::string key = "any/" + dice_.Text("ab/", 1, 2);
    const int id = 1 + dice_.Below(3);
    Command command;
    switch (dice_.Below(12)) {
      case 0:
        command.mutable_grant()->set_id(id);
        command.mutable_grant()->set_ttl_seconds(10);
        break;
      case 1:
        command.mutable_end_lease()->set_id(id);
        break;
      case 2:
        command.mutable_attach()->set_id(100 + id);
        command.mutable_attach()->mutable_request()->add_selectors()->set_prefix(key);
        break;
      case 3:
        command.mutable_end_session()->set_id(100 + id);
        break;
      case 4:
        command.mutable_create_observer()->set_id(200 + outcomes_.size());
        command.mutable_create_observer()->mutable_request()->set_name(std::to_string(id));
        command.mutable_create_observer()->mutable_request()->add_selectors()->set_prefix(key);
        break;
      case 5:
        command.mutable_compact()->set_revision(cluster_.revision() - dice_.Below(50));
        break;
      case 6:
        command.mutable_delete_range()->set_key(key);
        command.mutable_delete_range()->set_range_end("any0");
        command.mutable_delete_range()->set_prev_kv(true);
        break;
      default:
        command.mutable_put()->set_key(key);
        command.mutable_put()->set_value(dice_.Text("xyz", 0, 3000));
        command.mutable_put()->set_lease(dice_.OneIn(3) ? id : 0);
        command.mutable_put()->set_prev_kv(true);
    }
    const auto* field = Command::descriptor()->FindFieldByNumber(command.kind_case());
    member.Write(command.kind_case(), Command::GetReflection()->GetMessage(command, field));
  }

  void ChangeMembers() {
    constexpr std::size_t kMostEver = 7;
    Member* leader = cluster_.Leader();
    if (!leader) return;
    const MemberId next = cluster_.ids().size() + 1;
    node::MemberChange change{ChangeKind::kAdd, next, {std::to_string(next)}, dice_.OneIn(2)};
    if (next <= kMostEver && dice_.OneIn(4)) {
      cluster_.Join(next, leader->consensus().membership());
    } else {
      constexpr std::array kOthers{ChangeKind::kAdd,        ChangeKind::kRemove,
                                   ChangeKind::kPromote,    ChangeKind::kPromote,
                                   ChangeKind::kMoveLeader, ChangeKind::kMoveLeader};
      change.kind = kOthers.at(dice_.Below(kOthers.size()));
      change.id = 1 + dice_.Below(next - 1);
      change.peer_urls = {std::to_string(change.id)};
      // An id is never used twice.
      if (change.kind == ChangeKind::kAdd && removing_.contains(change.id)) return;
      if (change.kind == ChangeKind::kRemove) removing_.insert(change.id);
    }
    leader->Change(change, [this](const auto& members) { tally_.changes += members.ok(); });
  }

  void Settle() {
    cluster_.conditions = {};
    cluster_.Heal();
    // Whatever is doomed gets its chance, and then stays up.
    for (int round = 0; round < 4; ++round) {
      for (const MemberId id : cluster_.ids()) {
        if (round == 2) cluster_[id].Spare();
        cluster_[id].Start();
      }
      cluster_.RunFor(3000);
    }
    if (!cluster_.RunUntil([this] { return cluster_.Leader(); }))
      return cluster_.Fault("no leader");
    bool written = false;
    cluster_.Leader()->Put("last", [&written](const auto& reply) { written = reply.ok(); });
    if (!cluster_.RunUntil([&] { return written && AllAgree(); })) {
      return cluster_.Fault(written ? "a member is stuck" : "writes are stuck");
    }
    Member& leader = *cluster_.Leader();
    for (const replication::Member& member : leader.consensus().membership().members()) {
      if (cluster_[member.id()].Dump() != leader.Dump()) cluster_.Fault("two stores differ");
    }
    for (const auto& [key, outcome] : outcomes_) Check(key, outcome, leader.VersionOf(key));
  }

  bool AllAgree() {
    Member* leader = cluster_.Leader();
    if (!leader || !leader->consensus().can_change()) return false;
    return std::ranges::all_of(leader->consensus().membership().members(), [&](const auto& one) {
      Member& member = cluster_[one.id()];
      return one.role() != replication::Member::JOINING && one.incarnation() != 0 && member.up() &&
             member.consensus().position().index() == leader->consensus().log().last();
    });
  }

  void Check(const std::string& key, Outcome outcome, std::int64_t version) {
    if (version > 1) cluster_.Fault(key + " was applied twice");
    if (outcome == Outcome::kAcknowledged && version == 0) cluster_.Fault(key + " was lost");
    if (outcome == Outcome::kRefused && version != 0)
      cluster_.Fault(key + " was refused, yet done");
    ++(outcome == Outcome::kAcknowledged ? tally_.acknowledged
       : outcome == Outcome::kRefused    ? tally_.refused
                                         : tally_.unknown);
  }

  Cluster cluster_;
  Dice& dice_;
  Tally& tally_;
  std::map<std::string, Outcome> outcomes_;
  std::set<MemberId> removing_;
};

TEST(Simulation, AFounderThatStartsLateCatchesUpFromTheLog) {
  Cluster cluster(1, 3);
  cluster[3].Crash();
  cluster.RunFor(5000);
  cluster[1].Put("early");
  cluster.RunFor(1000);
  cluster[3].Start();
  EXPECT_TRUE(cluster.RunUntil([&cluster] { return cluster[3].VersionOf("early") == 1; }));
  EXPECT_EQ(cluster.checkpoints_sent, 0);
}

TEST(Simulation, KeepsItsPromisesUnderFaults) {
  const char* chosen = std::getenv("WATCHKV_SIMULATION_SEEDS");
  const std::pair<std::string, std::string> range = absl::StrSplit(chosen ? chosen : "1-24", '-');
  unsigned first = 0;
  unsigned last = 0;
  ASSERT_TRUE(absl::SimpleAtoi(range.first, &first) && absl::SimpleAtoi(range.second, &last));
  Tally tally;
  for (unsigned seed = first; seed <= last; ++seed) {
    EXPECT_EQ(Ordeal(seed, tally).Run(), std::vector<std::string>()) << "with seed " << seed;
  }
  std::cout << tally.acknowledged << " writes acknowledged, " << tally.refused << " refused, "
            << tally.unknown << " unknown; " << tally.reads << " reads, " << tally.changes
            << " changes, " << tally.leaders << " leaders, " << tally.checkpoints
            << " checkpoints\n";
  if (last - first < 10) return;
  for (const std::size_t count : {tally.acknowledged, tally.refused, tally.unknown, tally.reads,
                                  tally.changes, tally.leaders, tally.checkpoints}) {
    EXPECT_GT(count, last - first);
  }
}

}  // namespace
}  // namespace watchkv::simulation
