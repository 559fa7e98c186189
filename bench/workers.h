#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "bench/trial.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {

// A durable observer of the dataset's first keys, and its workers. Each claim must be of a dirty
// key that no other worker has, and hold its newest value; each completion must commit.
class Workers {
 public:
  static constexpr std::size_t kCount = 4;
  static constexpr std::size_t kClaimsEach = 64;

  // A call for each completion, or one call at a time with all that a worker has ready.
  enum Calls { kSingle, kBatched };

  // Fills in the transaction for a changed key, and returns the one write that it makes.
  using MakeTxn = std::function<Write(std::uint32_t key, etcdserverpb::TxnRequest&)>;

  // Creates the observer of `keys` keys, fills the dataset, which must have more, and joins.
  Workers(Trial& trial, std::uint32_t keys, Calls calls, MakeTxn make_txn);
  ~Workers();

  // Completes `count` claims, and waits until every worker has its fill of claims again, for which
  // enough keys must stay dirty. Returns the keys, to be written again before the next call.
  std::vector<std::uint32_t> Complete(std::size_t count);
  // Checks the server's account of the backlog, and that a completion cannot commit twice.
  void Finish(std::size_t backlog);

 private:
  class Worker;

  void AwaitClaims();

  Trial& trial_;
  Calls calls_;
  MakeTxn make_txn_;
  std::vector<std::unique_ptr<Worker>> workers_;
  // By key: dirty, and not yet handed out.
  std::vector<bool> unclaimed_;
  // Claims received and not yet committed.
  std::size_t claims_ = 0;
  std::size_t to_start_ = 0;
  std::vector<std::uint32_t> committed_;
};

}  // namespace watchkv::bench
