#pragma once

#include <deque>
#include <string>

#include "base/worker_pool.h"
#include "net/budget.h"
#include "net/lane.h"
#include "node/proposer.h"
#include "observe/coordinator.h"
#include "store/store.h"
#include "watch/hub.h"

namespace watchkv::api {

// What the services take from the server's configuration.
struct Settings {
  std::size_t max_request_bytes;
  int max_txn_ops;
  // Zero: none.
  std::uint64_t quota_bytes;
  net::Clock::duration progress_notify_interval;
  std::chrono::milliseconds token_ttl;
  int bcrypt_cost;
};

class Gate;

// What the services of one network thread work with.
struct Context {
  // Tells this store from any other, and from what was in its folder before a wipe. It is known
  // after a read barrier.
  std::uint64_t store_id() const { return standing.members->store_id(); }

  const Settings& settings;
  net::EventLoop& loop;
  net::Budget& budget;
  node::Replica& replica;
  store::Store& store;
  WorkerPool& readers;
  WorkerPool& hashers;
  watch::Hub& hub;
  // Those of all the threads.
  std::deque<watch::Hub>& hubs;
  node::Node& node;
  node::Proposer proposer;
  observe::Coordinator& coordinator;

  // The Router keeps these two up to date.
  node::Standing standing;
  // A response header without its revision, encoded.
  std::string origin;

  net::Lane reads{loop, readers};
  // Handed to `hashers`, and not yet back.
  std::size_t waiting_hashes = 0;
  // Calls that are listing watchers or sessions.
  std::size_t listings = 0;
  // Set by the Router.
  Gate* gate = nullptr;
};

}  // namespace watchkv::api
