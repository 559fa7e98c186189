// Each of libraft's defects, provoked: the cluster must cope with its guard, and fail without it.
// Times are the simulation's own.
#include <gtest/gtest.h>

#include "cluster.h"

namespace watchkv::simulation {
namespace {

using node::MemberChange;
using replication::Guard;

// A settled cluster. `first` and `second` are followers, if there are any.
struct Scene {
  Scene(Guard left_out, int founders) : cluster(1, founders, {.left_out = left_out}) {
    cluster.conditions.tick_ms = 1;
    WATCHKV_CHECK(cluster.RunUntil([this] { return cluster.Leader(); }));
    cluster.RunFor(1000);
    leader = cluster.Leader();
    first = &cluster[leader->id() % founders + 1];
    second = &cluster[first->id() % founders + 1];
  }

  bool Put(Member& through) {
    const auto done = std::make_shared<bool>(false);
    through.Put("key", [done](const auto& reply) { *done = reply.ok(); });
    return cluster.RunUntil([&done] { return *done; }, 5000);
  }

  bool Change(Member& through, MemberChange change) {
    const auto done = std::make_shared<bool>(false);
    through.Change(std::move(change), [done](const auto& members) { *done = members.ok(); });
    return cluster.RunUntil([&done] { return *done; }, 5000);
  }

  Member& AddLearner() {
    const MemberId id = cluster.ids().size() + 1;
    WATCHKV_CHECK(Change(*leader, {MemberChange::Kind::kAdd, id, {std::to_string(id)}, true}));
    Member& learner = cluster.Join(id, leader->consensus().membership());
    cluster.RunFor(5000);
    WATCHKV_CHECK(learner.consensus().position().index() == leader->consensus().log().last());
    return learner;
  }

  bool ElectsALeader() {
    return cluster.RunUntil([this] { return cluster.Leader(); });
  }

  Cluster cluster;
  Member* leader;
  Member* first;
  Member* second;
};

void ExpectNeeded(Guard guard, int founders, const std::function<bool(Scene&)>& copes) {
  Scene guarded(Guard::kNone, founders);
  EXPECT_TRUE(copes(guarded));
  EXPECT_EQ(guarded.cluster.faults(), std::vector<std::string>());
  Scene unguarded(guard, founders);
  EXPECT_FALSE(copes(unguarded));
}

// Whether a quorum is faked depends on what libraft's stack held, so this looks at the reply.
TEST(Guards, AReplyToAStaleLeaderClaimsNothing) {
  ExpectNeeded(Guard::kBlankStaleReplies, 3, [](Scene& scene) {
    PeerMessage late;
    late.mutable_append()->set_term(scene.leader->consensus().term() - 1);
    late.mutable_append()->set_previous_index(2);
    late.mutable_append()->set_previous_term(1);
    std::optional<PeerMessage::Appended> reply;
    scene.cluster.wiretap = [&](MemberId, MemberId to, const PeerMessage& message) {
      if (to == scene.second->id() && message.has_appended()) reply = message.appended();
    };
    scene.first->Receive(scene.second->id(), late);
    scene.cluster.RunFor(5);
    return reply && reply->term() == scene.leader->consensus().term() && reply->rejected() == 0 &&
           reply->last_index() == 0;
  });
}

TEST(Guards, ASoleVoterThatCrashedDoesNotForkItsLearner) {
  ExpectNeeded(Guard::kNewTermForSoleVoter, 1, [](Scene& scene) {
    Member& learner = scene.AddLearner();
    scene.leader->CrashBeforeNextSync();
    scene.leader->Put("sent but never synced");
    scene.cluster.RunFor(10);
    WATCHKV_CHECK(!scene.leader->up());
    scene.leader->Start();
    WATCHKV_CHECK(scene.Put(*scene.leader));
    scene.cluster.RunFor(1000);
    return learner.up() && learner.Dump() == scene.leader->Dump();
  });
}

TEST(Guards, TheLongerLogLearnsOfTheHigherTerm) {
  ExpectNeeded(Guard::kOwnTermInRefusals, 3, [](Scene& scene) {
    scene.cluster.Isolate(scene.second->id());
    WATCHKV_CHECK(scene.Put(*scene.leader));
    PeerMessage campaign;
    campaign.mutable_ask_vote()->set_term(scene.leader->consensus().term() + 2);
    campaign.mutable_ask_vote()->set_disrupt_leader(true);
    scene.second->Receive(scene.leader->id(), campaign);
    scene.leader->Crash();
    scene.cluster.RunFor(5);
    scene.cluster.Heal();
    return scene.ElectsALeader();
  });
}

TEST(Guards, AMembershipInTheMiddleOfAMessageDoesNotBlockLaterOnes) {
  ExpectNeeded(Guard::kSplitAtMemberships, 3, [](Scene& scene) {
    scene.cluster.Isolate(scene.first->id());
    WATCHKV_CHECK(scene.Put(*scene.leader));
    WATCHKV_CHECK(scene.Change(*scene.leader, {MemberChange::Kind::kAdd, 9, {"9"}, true}));
    scene.cluster.Heal();
    scene.cluster.RunFor(500);
    WATCHKV_CHECK(
        scene.Change(*scene.leader, {MemberChange::Kind::kMoveLeader, scene.first->id()}));
    return scene.Change(*scene.first, {MemberChange::Kind::kRemove, 9});
  });
}

TEST(Guards, ALearnerThatMissedItsPromotionVotes) {
  ExpectNeeded(Guard::kLearnersVote, 3, [](Scene& scene) {
    Member& learner = scene.AddLearner();
    scene.cluster.Isolate(learner.id());
    WATCHKV_CHECK(scene.Change(*scene.leader, {MemberChange::Kind::kPromote, learner.id()}));
    scene.leader->Crash();
    scene.cluster.Heal();
    return scene.ElectsALeader();
  });
}

TEST(Guards, AQuietClustersWritesDoNotWaitForAHeartbeat) {
  ExpectNeeded(Guard::kSteadyHeartbeats, 3, [](Scene& scene) {
    constexpr int kRounds = 40;
    int slow = 0;
    for (int round = 0; round < kRounds; ++round) {
      // The followers' heartbeats get out of step.
      scene.cluster.Isolate(scene.first->id());
      for (int i = 0; i < 12; ++i) {
        WATCHKV_CHECK(scene.Put(*scene.leader));
        scene.cluster.RunFor(19);
      }
      scene.cluster.Heal();
      scene.cluster.RunFor(300 + scene.cluster.dice.Below(100));
      const Milliseconds began = scene.cluster.now();
      WATCHKV_CHECK(scene.Put(*scene.first));
      slow += scene.cluster.now() - began > 20;
    }
    return slow == 0;
  });
}

TEST(Guards, LeadershipMovesUnderLoad) {
  ExpectNeeded(Guard::kDrainBeforeTransfer, 3, [](Scene& scene) {
    for (int round = 0; round < 40; ++round) {
      // The defect shows only when the target's answer finds it behind, which takes luck.
      scene.cluster.conditions = {.full_percent = 60 + round % 4 * 10, .lag_ms = 1 + round % 5};
      for (int i = 0; i < 15; ++i) {
        scene.leader->Put("key");
        scene.cluster.RunFor(1);
      }
      if (!scene.Change(*scene.leader, {MemberChange::Kind::kMoveLeader, scene.first->id()})) {
        return false;
      }
      std::swap(scene.leader, scene.first);
    }
    return true;
  });
}

TEST(Guards, ALateRejectionDoesNotCostACheckpoint) {
  ExpectNeeded(Guard::kDropLateRejections, 3, [](Scene& scene) {
    // A member that has been silent is being probed, which is when libraft takes it at its word.
    scene.cluster.Isolate(scene.first->id());
    WATCHKV_CHECK(scene.Put(*scene.leader));
    scene.cluster.RunFor(300);
    const replication::Index match = scene.leader->consensus().MatchOf(scene.first->id());
    PeerMessage late;
    late.mutable_appended()->set_term(scene.leader->consensus().term());
    late.mutable_appended()->set_rejected(match);
    late.mutable_appended()->set_last_index(match - 1);
    scene.leader->Receive(scene.first->id(), late);
    scene.cluster.RunFor(300);
    return scene.cluster.checkpoints_sent == 0;
  });
}

TEST(Guards, FollowersApplyWithoutWaitingForTheNextMessage) {
  ExpectNeeded(Guard::kAnnounceCommits, 3, [](Scene& scene) {
    for (int version = 1; version <= 10; ++version) {
      WATCHKV_CHECK(scene.Put(*scene.leader));
      scene.cluster.RunFor(5);
      if (scene.first->VersionOf("key") != version) return false;
      scene.cluster.RunFor(37);
    }
    return true;
  });
}

}  // namespace
}  // namespace watchkv::simulation
