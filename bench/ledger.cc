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
  if (revision < oldest_ || std::exchange(revisions_[revision - oldest_].acknowledged, true)) {
    Fail("revision {} was acknowledged twice", revision);
  }
  acknowledged_ = std::max(acknowledged_, revision);
  newest_revision_[write.key] = std::max(newest_revision_[write.key], revision);
}

void Ledger::Observe(Write write, std::int64_t revision) {
  if (revision < kFirstRevision || revision > last_revision()) {
    Fail("received revision {} after only {} writes", revision, writes());
  }
  if (revision < oldest_) return;
  Revision& known = revisions_[revision - oldest_];
  if (known.observed && known.write != write) {
    Fail("writes {} and {} both have revision {}", known.write.serial, write.serial, revision);
  }
  known.write = write;
  known.observed = true;
}

void Ledger::ForgetBefore(std::int64_t revision) {
  for (; oldest_ < revision && revisions_.front().acknowledged; ++oldest_) revisions_.pop_front();
}

std::int64_t Ledger::written_keys() const {
  return std::ssize(newest_revision_) - std::ranges::count(newest_revision_, 0);
}

}  // namespace watchkv::bench
