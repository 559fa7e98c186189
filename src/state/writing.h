#pragma once

#include "state/leases.h"
#include "store/writer.h"

namespace watchkv::state {

// What the writes of one entry work with.
struct Writing {
  // For the replies of one entry together, which are all in memory at once.
  static constexpr std::size_t kReplyBytesPerEntry = 512 << 20;

  store::Writer& writer;
  const Leases& leases;
  // False on replay, when nobody is waiting. So a reply that was too much for the memory cannot
  // stop the next start too.
  bool replying = true;
  std::size_t reply_allowance = kReplyBytesPerEntry;
};

}  // namespace watchkv::state
