// How RocksDB reaches the disk. For this room only.
#pragma once

#include "disk/file.h"

namespace rocksdb {
struct DBOptions;
}

namespace watchkv::disk {

// With this, RocksDB's files are private, a flush waits for room instead of failing for good, its
// errors go to our log, and its manifest is guarded by a Mark. Left alone, RocksDB takes a manifest
// with a damaged end for an older one, and deletes the files that this does not list.
void UseStoreFiles(rocksdb::DBOptions& options);

// Of the manifest that the store's CURRENT file names. Fails unless it exists.
Result<Path> FindManifest(const Path& store);
Path MarkOfManifest(const Path& manifest);

}  // namespace watchkv::disk
