#pragma once

#include "admin/copy.h"
#include "admin/source.h"
#include "etcd/watch.pb.h"

namespace watchkv::admin {

// Brings a copy to the source's revision, and keeps it there.
class Follower {
 public:
  Follower(Source& source, Copy& copy, Progress& progress)
      : source_(source), copy_(copy), progress_(progress) {}

  // Copies the keys, so that the copy's history starts with all that happened at `revision`.
  absl::Status Begin(store::Revision revision);
  absl::Status FollowUntil(absl::FunctionRef<bool()> should_stop);
  // The source must have reached `revision`. Later changes are left out.
  absl::Status CatchUpTo(store::Revision revision);

 private:
  absl::Status Follow(std::string_view step, absl::FunctionRef<bool()> done);
  absl::Status Watch(Remote& remote, std::string_view step, absl::FunctionRef<bool()> done);
  // `next` is where the next change goes, unless it begins a revision.
  absl::Status Apply(const etcdserverpb::WatchResponse& response, store::ChangeId& next);

  Source& source_;
  Copy& copy_;
  Progress& progress_;
  // The revision at which the keys were copied, and their number, which no copied key has as index.
  store::ChangeId after_keys_;
  // Every change up to here is in the copy.
  store::Revision reached_ = 0;
  std::optional<store::Revision> last_wanted_;
  std::uint64_t changes_ = 0;
};

}  // namespace watchkv::admin
