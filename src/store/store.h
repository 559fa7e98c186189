#pragma once

#include <memory>

#include "store/compactor.h"
#include "store/reader.h"
#include "store/usage.h"
#include "store/writer.h"

namespace watchkv::store {

// Keys with their history. Keys live in memory; values live in the change log, behind a cache.
class Store {
 public:
  using Loaded = std::shared_ptr<Core>;

  // Rebuilds the index from the change log. The database must outlive the store.
  static Result<Loaded> Load(disk::Database& database, std::size_t cache_bytes);
  explicit Store(Loaded loaded);
  ~Store();

  // These are safe from any thread.
  RevisionWindow window() const;
  Usage usage() const;
  Reader Read(Patience patience) const { return {*core_, patience}; }
  Compactor& compactor() { return compactor_; }

  Writer& writer() { return writer_; }

 private:
  Loaded core_;
  Writer writer_;
  Compactor compactor_;
};

}  // namespace watchkv::store
