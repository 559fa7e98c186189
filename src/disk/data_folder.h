#pragma once

#include "disk/file.h"

namespace watchkv::disk {

// Raise it with any change to docs/disk-format.md.
inline constexpr int kFormatVersion = 1;

// A data folder of our format, locked for as long as this lives.
class DataFolder {
 public:
  // Creates the folder if need be. Changes nothing in one that is locked, foreign or too new.
  static Result<DataFolder> Open(const Path& path);
  // For a restore or a migration: gives a fresh folder, and refuses one that holds data. Until
  // MarkReady, Open refuses the folder, so that no server takes it for an empty store.
  static Result<DataFolder> OpenToFill(const Path& path);
  // Takes only a folder that holds a store, and changes nothing.
  static Result<DataFolder> OpenToRead(const Path& path);

  // The folder is new. Fill it, then call MarkReady; until then a restart begins again.
  bool fresh() const { return fresh_; }
  absl::Status MarkReady();

  const Path& path() const { return path_; }
  Path log_path() const { return path_ / "log"; }
  // Each checkpoint from a leader becomes a store with a new name, and the newest counts.
  Path store_path() const { return path_ / store_name_; }
  // For a checkpoint on its way in, and for one on its way to a member.
  Path incoming_path() const;
  Path outgoing_path(std::uint64_t member) const;

  // Makes the incoming checkpoint the store, durably. `index` rises from one to the next.
  absl::Status AdoptIncoming(std::uint64_t index);
  absl::Status RemoveOldStores() const;
  // Those, and the checkpoints that were on their way when the last run ended.
  absl::Status RemoveLeftovers() const;

 private:
  DataFolder(Path path, File lock, const char* marker)
      : path_(std::move(path)), lock_(std::move(lock)), marker_(marker) {}

  enum class Purpose { kServe, kFill, kRead };

  static Result<DataFolder> Open(const Path& path, Purpose purpose);
  absl::Status CheckFormat() const;
  absl::Status Prepare();
  absl::Status Refusal(std::string_view why) const;

  Path path_;
  File lock_;
  // What the FORMAT file is called while the folder is fresh.
  const char* marker_;
  std::string store_name_ = "store";
  bool fresh_ = false;
};

}  // namespace watchkv::disk
