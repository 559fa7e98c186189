#include "disk/store_errors.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <rocksdb/sst_file_reader.h>

#include "base/text.h"

namespace watchkv::disk {
namespace {

std::string CauseOf(const rocksdb::Status& status) {
  return absl::StrReplaceAll(Escape(status.ToString()), {{"Corruption: ", ""}});
}

}  // namespace

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsCorruption()) return Damaged("store", CauseOf(status));
  return absl::InternalError("the store failed: " + CauseOf(status));
}

absl::Status ConvertOpening(const rocksdb::Status& status, const Path& store) {
  if (!status.IsCorruption()) return Convert(status);
  // For a table that will not open, RocksDB names the manifest, and not always the table. A crash
  // may also have left an unfinished one, so look for the one that fails in the same way.
  const std::string cause = CauseOf(status);
  for (const std::string& name : ListFolder(store).value_or(std::vector<std::string>())) {
    if (!name.ends_with(".sst")) continue;
    const rocksdb::Status opened = rocksdb::SstFileReader(rocksdb::Options()).Open(store / name);
    if (!opened.ok() && absl::StartsWith(cause, CauseOf(opened))) {
      return Damaged(store / name, CauseOf(opened));
    }
  }
  const std::size_t manifest = cause.rfind(" in file ");
  return Damaged(store, cause.find(".sst") < manifest ? cause.substr(0, manifest) : cause);
}

}  // namespace watchkv::disk
