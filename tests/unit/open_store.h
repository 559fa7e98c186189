#pragma once

#include <future>

#include "scratch_folder.h"
#include "store/store.h"

namespace watchkv {

// A store on a real database.
class OpenStore {
 public:
  explicit OpenStore(std::size_t cache_bytes) : cache_bytes_(cache_bytes) { Reopen(); }

  void Reopen() {
    store_.reset();
    database_.reset();
    database_ = disk::Database::Open(folder_.path(), /*create=*/true).value();
    store_ = std::make_unique<store::Store>(store::Store::Load(*database_, cache_bytes_).value());
  }

  std::shared_ptr<const store::ChangeBatch> Commit() {
    disk::Batch batch(*database_);
    store_->writer().EndRevision();
    return store_->writer().Commit(batch).value();
  }

  std::future<absl::Status> StartSweep() {
    std::promise<absl::Status> swept;
    std::future<absl::Status> outcome = swept.get_future();
    store_->compactor().Wake([swept = std::move(swept)](absl::Status status) mutable {
      swept.set_value(std::move(status));
    });
    return outcome;
  }

  store::Store* operator->() { return store_.get(); }
  store::Store& operator*() { return *store_; }

 private:
  const std::size_t cache_bytes_;
  ScratchFolder folder_;
  std::unique_ptr<disk::Database> database_;
  std::unique_ptr<store::Store> store_;
};

}  // namespace watchkv
