#include "disk/data_folder.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/log.h"

namespace watchkv::disk {
namespace {

constexpr const char* kFormatFile = "FORMAT";
constexpr const char* kUnfinishedFormatFile = "FORMAT.watchkv-new";
constexpr const char* kFillingFormatFile = "FORMAT.watchkv-filling";
constexpr const char* kFormatWords = "watchkv data format ";
constexpr const char* kFormatAdvice =
    "; if it is watchkv's, copy that file from another data folder of this version, or restore a "
    "backup";

constexpr std::string_view kCheckpointPrefix = "checkpoint-";
constexpr std::string_view kInstalledPrefix = "store-";

// Such names sort by age. An operator's copy, such as store-old, is none of them.
bool IsInstalledStore(const std::string& name) {
  return name.starts_with(kInstalledPrefix) && name.size() == kInstalledPrefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", kInstalledPrefix.size()) == std::string::npos;
}

}  // namespace

Result<DataFolder> DataFolder::Open(const Path& path) { return Open(path, Purpose::kServe); }

Result<DataFolder> DataFolder::OpenToFill(const Path& path) { return Open(path, Purpose::kFill); }

Result<DataFolder> DataFolder::OpenToRead(const Path& path) { return Open(path, Purpose::kRead); }

Result<DataFolder> DataFolder::Open(const Path& path, Purpose purpose) {
  const bool to_fill = purpose == Purpose::kFill;
  if (purpose != Purpose::kRead) WATCHKV_RETURN_IF_ERROR(CreateFolder(path));
  WATCHKV_ASSIGN_OR_RETURN(File lock, File::Open(path, O_RDONLY | O_DIRECTORY));
  WATCHKV_ASSIGN_OR_RETURN(const bool locked, lock.TryLock());
  DataFolder folder(path, std::move(lock), to_fill ? kFillingFormatFile : kUnfinishedFormatFile);
  if (!locked) return folder.Refusal("is locked: another watchkv is using it");

  WATCHKV_ASSIGN_OR_RETURN(auto names, ListFolder(path));
  // A volume mounted here is empty but for this.
  std::erase(names, "lost+found");
  const auto has = [&names](const char* name) { return std::ranges::count(names, name) > 0; };
  if (has(kFormatFile)) {
    if (to_fill) return folder.Refusal("already holds a store; choose a new or empty folder");
    WATCHKV_RETURN_IF_ERROR(folder.CheckFormat());
    for (const std::string& name : names) {
      if (IsInstalledStore(name)) folder.store_name_ = name;
    }
    // A process killed in MarkReady may have left the name only in the kernel. A power cut would
    // then make the folder fresh again.
    if (purpose == Purpose::kServe) WATCHKV_RETURN_IF_ERROR(folder.lock_.Sync());
  } else if (has(kFillingFormatFile) && !to_fill) {
    return folder.Refusal(
        "holds an unfinished restore or migration; run that again, or remove the folder");
  } else if (names.empty() || has(kUnfinishedFormatFile) || has(kFillingFormatFile)) {
    if (purpose == Purpose::kRead) return folder.Refusal("holds no store yet");
    WATCHKV_RETURN_IF_ERROR(folder.Prepare());
  } else if (has("log") && (has("store") || std::ranges::any_of(names, IsInstalledStore))) {
    return folder.Refusal(std::string("has no FORMAT file") + kFormatAdvice);
  } else if (has("member")) {
    return folder.Refusal(
        "is not a watchkv data folder: it looks like etcd's; choose another, into which "
        "`watchkv migrate` can copy a running etcd");
  } else {
    return folder.Refusal("is not a watchkv data folder, and is not empty; choose another");
  }
  return folder;
}

absl::Status DataFolder::CheckFormat() const {
  WATCHKV_ASSIGN_OR_RETURN(const File file, File::Open(path_ / kFormatFile, O_RDONLY));
  WATCHKV_ASSIGN_OR_RETURN(const std::string contents, file.ReadAll());
  absl::string_view text = contents;
  int version = 0;
  if (!absl::ConsumePrefix(&text, kFormatWords) || !absl::SimpleAtoi(text, &version) ||
      version < 1) {
    return Refusal(std::string("is not a watchkv data folder: its FORMAT file is not ours") +
                   kFormatAdvice);
  }
  if (version > kFormatVersion) {
    return Refusal(fmt::format(
        "has format {} by its FORMAT file, newer than this watchkv's {}; use a newer watchkv",
        version, kFormatVersion));
  }
  return absl::OkStatus();
}

absl::Status DataFolder::Prepare() {
  fresh_ = true;
  // Whoever made the folder may have left it open to others, and its name unsynced. Neither need
  // be ours to mend, as with a mounted volume; what we put in it is private anyway.
  if (chmod(path_.c_str(), S_IRWXU) != 0) {
    LogWarning("cannot make the data folder " + Quoted(path_.native()) + " private");
  }
  SyncFolder(path_ / "..").IgnoreError();
  WATCHKV_ASSIGN_OR_RETURN(File file, File::Open(path_ / marker_, O_WRONLY | O_CREAT | O_TRUNC));
  WATCHKV_RETURN_IF_ERROR(file.WriteAt(0, fmt::format("{}{}\n", kFormatWords, kFormatVersion)));
  WATCHKV_RETURN_IF_ERROR(file.Sync());
  if (marker_ == kFillingFormatFile) {
    WATCHKV_RETURN_IF_ERROR(RemoveAll(path_ / kUnfinishedFormatFile));
  }
  for (const Path& part : {log_path(), store_path()}) {
    WATCHKV_RETURN_IF_ERROR(RemoveAll(part));
    WATCHKV_RETURN_IF_ERROR(CreateFolder(part));
  }
  return absl::OkStatus();
}

absl::Status DataFolder::MarkReady() {
  fresh_ = false;
  return Rename(path_ / marker_, path_ / kFormatFile);
}

Path DataFolder::incoming_path() const { return path_ / fmt::format("{}in", kCheckpointPrefix); }

Path DataFolder::outgoing_path(std::uint64_t member) const {
  return path_ / fmt::format("{}for-{:x}", kCheckpointPrefix, member);
}

absl::Status DataFolder::AdoptIncoming(std::uint64_t index) {
  store_name_ = fmt::format("{}{:016x}", kInstalledPrefix, index);
  return Rename(incoming_path(), store_path());
}

absl::Status DataFolder::RemoveOldStores() const {
  WATCHKV_ASSIGN_OR_RETURN(const auto names, ListFolder(path_));
  for (const std::string& name : names) {
    const bool old = (name == "store" || IsInstalledStore(name)) && name != store_name_;
    if (old) WATCHKV_RETURN_IF_ERROR(RemoveAll(path_ / name));
  }
  return absl::OkStatus();
}

absl::Status DataFolder::RemoveLeftovers() const {
  WATCHKV_ASSIGN_OR_RETURN(const auto names, ListFolder(path_));
  for (const std::string& name : names) {
    if (name.starts_with(kCheckpointPrefix)) WATCHKV_RETURN_IF_ERROR(RemoveAll(path_ / name));
  }
  return RemoveOldStores();
}

absl::Status DataFolder::Refusal(std::string_view why) const {
  return absl::FailedPreconditionError(
      fmt::format("data folder {} {}", Quoted(path_.native()), why));
}

}  // namespace watchkv::disk
