// `watchkv snapshot` and `watchkv migrate`: runs the job, and words its result.
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "base/text.h"
#include "cli/data_commands.h"
#include "cli/flags.h"
#include "cli/progress_line.h"

namespace watchkv::cli {
namespace {

std::atomic<bool> told_to_finish = false;

// A second signal ends the process as usual, and leaves the folder unfinished.
void OnFinishSignal(int) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
  // It may be long until the job looks at the flag. On a terminal, the progress line is in the way.
  std::string_view note = "\nwatchkv: finishing; a second Ctrl-C or SIGTERM abandons the copy\n";
  const int saved = errno;
  if (isatty(STDERR_FILENO) == 0) note.remove_prefix(1);
  std::ignore = write(STDERR_FILENO, note.data(), note.size());
  errno = saved;
  told_to_finish = true;
}

std::string TakenAt(const admin::BackupSummary& backup) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(backup.header.taken_unix_ms),
                          absl::UTCTimeZone());
}

std::string StoreId(const admin::BackupSummary& backup) {
  return fmt::format("{:016x}", backup.header.store_id);
}

std::string ToJson(const admin::BackupSummary& backup) {
  return JsonLine({{"format", std::int64_t{backup.format_version}},
                   {"taken", TakenAt(backup)},
                   {"store_id", StoreId(backup)},
                   {"revision", backup.header.revision},
                   {"compacted", std::max<Revision>(backup.header.compacted, 0)},
                   {"keys", backup.header.keys},
                   {"changes", backup.changes},
                   {"leases", backup.leases},
                   {"observers", backup.observers},
                   {"dirty_keys", backup.dirty_keys},
                   {"bytes", static_cast<std::int64_t>(backup.bytes)},
                   {"sha256", absl::BytesToHexString(backup.sha256)}});
}

Result<std::string> Do(const SnapshotSaveCommand& command, const Invocation& invocation) {
  ProgressLine progress;
  const admin::Origin origin{.urls = absl::StrSplit(invocation.endpoints, ','),
                             .timeout = invocation.timeout};
  const Result<admin::BackupSummary> saved = admin::Save(origin, command.file, progress);
  if (!saved.ok()) return WithServerHint(saved.status());
  const admin::BackupSummary& backup = *saved;
  if (invocation.json) return ToJson(backup);
  return fmt::format("saved {} at revision {} to {} ({})\n", Counted(backup.header.keys, "key"),
                     backup.header.revision, Escape(command.file), Size(backup.bytes));
}

Result<std::string> Do(const SnapshotStatusCommand& command, const Invocation& invocation) {
  ProgressLine progress;
  WATCHKV_ASSIGN_OR_RETURN(const auto backup, admin::Inspect(command.file, progress));
  if (invocation.json) return ToJson(backup);
  return fmt::format(
      "taken      {}\n"
      "store      {}\n"
      "revision   {}\n"
      "keys       {}\n"
      "history    {}, from revision {}\n"
      "leases     {}\n"
      "observers  {}, with {}\n"
      "size       {}, in format {}\n"
      "checksum   {} (good)\n",
      TakenAt(backup), StoreId(backup), backup.header.revision, backup.header.keys,
      Counted(backup.changes, "change"), std::max<Revision>(backup.header.compacted, 1),
      backup.leases, backup.observers, Counted(backup.dirty_keys, "dirty key"), Size(backup.bytes),
      backup.format_version, absl::BytesToHexString(backup.sha256));
}

Result<std::string> Do(const SnapshotRestoreCommand& command, const Invocation& invocation) {
  ProgressLine progress;
  WATCHKV_ASSIGN_OR_RETURN(const auto restored, admin::Restore(command.file, command.destination,
                                                               command.bump, progress));
  const backup::Header& header = restored.backup.header;
  if (invocation.json) {
    return JsonLine({{"keys", header.keys},
                     {"backup_revision", header.revision},
                     {"revision", restored.revision}});
  }
  return fmt::format("restored {} of revision {} into {}, which is at revision {}\n",
                     Counted(header.keys, "key"), header.revision,
                     Escape(command.destination.data_dir), restored.revision);
}

Result<std::string> Do(MigrateCommand command, const Invocation& invocation) {
  ProgressLine progress;
  command.origin.timeout = invocation.timeout;
  command.options.should_stop = [once = command.once] { return once || told_to_finish; };
  if (!command.once) {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, OnFinishSignal);
  }
  WATCHKV_ASSIGN_OR_RETURN(const auto migrated, admin::Migrate(command.origin, command.destination,
                                                               command.options, progress));
  if (migrated.source_revision > migrated.revision) {
    progress.Note(fmt::format(
        "the source is still being written to: it is at revision {}, and the copy ends at {}",
        migrated.source_revision, migrated.revision));
  }
  if (invocation.json) {
    return JsonLine({{"keys", migrated.keys},
                     {"leases", migrated.leases},
                     {"revision", migrated.revision},
                     {"source_revision", migrated.source_revision}});
  }
  return fmt::format("migrated and verified {} and {} at revision {} into {}\n",
                     Counted(migrated.keys, "key"), Counted(migrated.leases, "lease"),
                     migrated.revision, Escape(command.destination.data_dir));
}

}  // namespace

absl::Status RunAdmin(const AdminCommand& command, const Invocation& invocation) {
  std::signal(SIGPIPE, SIG_IGN);
  WATCHKV_ASSIGN_OR_RETURN(
      const std::string text,
      std::visit([&](const auto& each) { return Do(each, invocation); }, command));
  const absl::Status written = Output().WriteNow(text, -1);
  return absl::IsCancelled(written) ? absl::OkStatus() : written;
}

}  // namespace watchkv::cli
