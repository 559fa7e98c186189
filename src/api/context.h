#pragma once

#include <string>

#include "base/worker_pool.h"
#include "node/proposer.h"
#include "observe/coordinator.h"
#include "store/store.h"
#include "watch/hub.h"

namespace watchkv::api {

// What the services of one network thread work with.
struct Context {
  net::EventLoop& loop;
  store::Store& store;
  WorkerPool& readers;
  watch::Hub& hub;
  const node::Node& node;
  node::Proposer proposer;
  observe::Coordinator& coordinator;

  // Tells this store from any other, and from what was in its folder before a wipe.
  std::uint64_t store_id;
  // A response header without its revision, encoded.
  std::string origin;
  net::Clock::duration progress_notify_interval;

  // Handed to `readers`, and not yet back.
  std::size_t waiting_reads = 0;
};

}  // namespace watchkv::api
