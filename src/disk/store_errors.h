// RocksDB's errors, in words that name the file and say what to do. For this room only.
#pragma once

#include "disk/file.h"

namespace rocksdb {
class Status;
}

namespace watchkv::disk {

absl::Status Convert(const rocksdb::Status& status);

// For opening the database in `store`.
absl::Status ConvertOpening(const rocksdb::Status& status, const Path& store);

}  // namespace watchkv::disk
