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
  // False when nobody here is waiting, as on replay. So a reply that was too much for the memory
  // cannot stop the other members, or the next start.
  bool replying = true;
  std::size_t reply_allowance = kReplyBytesPerEntry;
};

}  // namespace watchkv::state
