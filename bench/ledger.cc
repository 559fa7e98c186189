#include "bench/ledger.h"

#include <algorithm>

#include "bench/system.h"

namespace watchkv::bench {

Write Ledger::Begin(std::uint32_t key) {
  const Write write{.key = key, .serial = static_cast<std::uint32_t>(writes())};
  revisions_.emplace_back();
  return write;
}

void Ledger::Acknowledge(Write write, std::int64_t revision) {
  Observe(write, revision);
  if (std::exchange(revisions_[revision - kFirstRevision].acknowledged, true)) {
    Fail("revision {} was acknowledged twice", revision);
  }
  newest_revision_[write.key] = std::max(newest_revision_[write.key], revision);
}

void Ledger::Observe(Write write, std::int64_t revision) {
  if (revision < kFirstRevision || revision > last_revision()) {
    Fail("received revision {} after only {} writes", revision, writes());
  }
  Revision& known = revisions_[revision - kFirstRevision];
  if (known.observed && known.write != write) {
    Fail("writes {} and {} both have revision {}", known.write.serial, write.serial, revision);
  }
  known.write = write;
  known.observed = true;
}

std::int64_t Ledger::written_keys() const {
  return std::ssize(newest_revision_) - std::ranges::count(newest_revision_, 0);
}

}  // namespace watchkv::bench
