#pragma once

#include <cstddef>
#include <map>

#include "state/viewer.h"
#include "watch/census.h"
#include "watchkv/v1/inspect.pb.h"

namespace watchkv::api {

// Keeps the furthest behind of the watchers that a census shows it. One thread at a time.
class WatcherList {
 public:
  WatcherList(state::Viewer viewer, std::size_t limit)
      : viewer_(std::move(viewer)), limit_(limit) {}

  // A watch::CensusVisitor.
  bool Visit(const watch::Watcher& watcher, store::Revision reached, store::Revision newest);
  v1::WatchersResponse Finish(const watch::Census& census);

 private:
  // One more than the limit is kept, to know whether there are more.
  bool full() const { return rows_.size() > limit_; }

  state::Viewer viewer_;
  std::size_t limit_;
  // By the revision reached, which unlike the lag does not rise as the census goes on.
  std::multimap<store::Revision, v1::WatchersResponse::Watcher> rows_;
  store::Revision newest_ = 0;
};

}  // namespace watchkv::api
