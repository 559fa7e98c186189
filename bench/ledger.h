#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "bench/dataset.h"

namespace watchkv::bench {

// What was written at which revision. Each method fails if the server contradicts what it has said
// before. The store starts empty, and each write takes one revision.
class Ledger {
 public:
  static constexpr std::int64_t kFirstRevision = 2;

  explicit Ledger(std::uint32_t keys) : newest_revision_(keys) {}

  Write Begin(std::uint32_t key);
  // The reply to `write` named this revision.
  void Acknowledge(Write write, std::int64_t revision);
  // An event or a read showed `write` at this revision, which may be before its reply has come.
  void Observe(Write write, std::int64_t revision);

  // Frees the memory of a long run. What is observed before `revision` is no longer compared.
  void ForgetBefore(std::int64_t revision);

  std::int64_t writes() const { return oldest_ - kFirstRevision + std::ssize(revisions_); }
  // The highest that a reply has named.
  std::int64_t acknowledged_revision() const { return acknowledged_; }
  // The store's revision once every write is through.
  std::int64_t last_revision() const { return kFirstRevision + writes() - 1; }
  // Of acknowledged writes; zero if the key has none.
  std::int64_t newest_revision(std::uint32_t key) const { return newest_revision_[key]; }
  std::int64_t written_keys() const;

 private:
  struct Revision {
    Write write;
    bool observed = false;
    bool acknowledged = false;
  };

  // A deque, since a vector would stop the generator to grow.
  std::deque<Revision> revisions_;
  std::int64_t oldest_ = kFirstRevision;
  std::int64_t acknowledged_ = 0;
  std::vector<std::int64_t> newest_revision_;
};

}  // namespace watchkv::bench
