#pragma once

#include <cstdint>

namespace watchkv::replication {

// What Consensus does about the defects of libraft 0.22.1. Each is explained where it acts. A test
// may leave one out, to show that it is needed.
enum class Guard : std::uint8_t {
  kNone,
  kBlankStaleReplies,
  kNewTermForSoleVoter,
  kOwnTermInRefusals,
  kSplitAtMemberships,
  kLearnersVote,
  kSteadyHeartbeats,
  kDrainBeforeTransfer,
  kDropLateRejections,
  kAnnounceCommits,
};

}  // namespace watchkv::replication
