#pragma once

#include "state/leases.h"
#include "store/writer.h"

namespace watchkv::state {

// What the writes of one entry work with.
struct Writing {
  store::Writer& writer;
  const Leases& leases;
  // False when nobody here is waiting, as on replay. So a reply that was too much for the memory
  // cannot stop the other members, or the next start.
  bool replying = true;
  // The current command's.
  std::size_t reply_limit = 0;
  // The replies of one entry are all in memory at once, and together may take twice that.
  std::size_t entry_reply_bytes = 0;
};

}  // namespace watchkv::state
