#include "store/store.h"

#include <shared_mutex>

#include "disk/meta.h"
#include "internal/storage.pb.h"
#include "store/core.h"
#include "store/loader.h"

namespace watchkv::store {

Result<Store::Loaded> Store::Load(disk::Database& database, std::size_t cache_bytes) {
  auto core = std::make_shared<Core>(database, cache_bytes);
  WATCHKV_ASSIGN_OR_RETURN(const auto stored, disk::GetMeta<internal::RevisionWindow>(database));
  if (stored.current() != 0) core->window.Publish({stored.current(), stored.compacted()});

  WATCHKV_RETURN_IF_ERROR(LoadIndex(*core));
  const std::uint64_t retained = core->usage.retained_bytes;
  core->usage.wasted_bytes = std::max(core->log.FileBytes(), retained) - retained;
  return core;
}

Store::Store(Loaded loaded) : core_(std::move(loaded)), writer_(*core_), compactor_(*core_) {}

Store::~Store() = default;

RevisionWindow Store::window() const { return core_->window.Get(); }

Usage Store::usage() const {
  const std::shared_lock lock(core_->lock);
  return core_->usage;
}

}  // namespace watchkv::store
