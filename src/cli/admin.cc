// `watchkv snapshot`, `check` and `migrate`: runs the job, and words its result.
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <tuple>

#include "admin/check.h"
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

admin::Origin OriginOf(const Invocation& invocation) {
  const ClientOptions& client = invocation.client;
  return {client.endpoints, client.timeout, client.tls, client.login};
}

std::string TakenAt(const admin::BackupSummary& backup) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(backup.header.taken_unix_ms),
                          absl::UTCTimeZone());
}

std::string StoreId(const admin::BackupSummary& backup) {
  return fmt::format("{:016x}", backup.header.store_id);
}

std::string BackupAsJson(const admin::BackupSummary& backup) {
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
  const Result<admin::BackupSummary> saved =
      admin::Save(OriginOf(invocation), command.file, progress);
  if (!saved.ok()) return WithServerHint(saved.status());
  const admin::BackupSummary& backup = *saved;
  if (invocation.json) return BackupAsJson(backup);
  return fmt::format("saved {} at revision {} to {} ({})\n", Counted(backup.header.keys, "key"),
                     backup.header.revision, Escape(command.file), Size(backup.bytes));
}

Result<std::string> Do(const SnapshotStatusCommand& command, const Invocation& invocation) {
  ProgressLine progress;
  WATCHKV_ASSIGN_OR_RETURN(const auto backup, admin::Inspect(command.file, progress));
  if (invocation.json) return BackupAsJson(backup);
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

Result<std::string> Do(const CheckCommand& command, const Invocation& invocation) {
  ProgressLine progress;
  WATCHKV_ASSIGN_OR_RETURN(const auto folder, admin::Check(command.data_dir, progress));
  const std::string store_id = fmt::format("{:016x}", folder.store_id);
  if (invocation.json) {
    return JsonLine({{"store_id", store_id},
                     {"revision", folder.revision},
                     {"compacted", folder.compacted},
                     {"changes", folder.changes},
                     {"state_rows", folder.state_rows},
                     {"log_files", folder.log_files},
                     {"log_batches", folder.log_batches},
                     {"unapplied_entries", folder.unapplied_entries}});
  }
  return fmt::format(
      "store      {}\n"
      "revision   {}\n"
      "history    {}, from revision {}\n"
      "state      {}\n"
      "log        {}; entries that the next start applies: {}\n"
      "{} is sound\n",
      store_id, folder.revision, Counted(folder.changes, "change"),
      std::max<Revision>(folder.compacted, 1), Counted(folder.state_rows, "row"),
      Counted(folder.log_files, "file"), folder.unapplied_entries, Escape(command.data_dir));
}

std::string AboutAccounts(const admin::MigratedAccounts& accounts) {
  std::string text =
      fmt::format("copied {} and {}; authentication is {}", Counted(accounts.users, "user"),
                  Counted(accounts.roles, "role"), accounts.auth ? "on" : "off, as in the source");
  if (accounts.without_password.empty()) return text;
  return fmt::format(
      "{}. etcd does not give out passwords, so these have none until `etcdctl user passwd`: {}",
      text, absl::StrJoin(accounts.without_password, ", "));
}

Result<std::string> Do(MigrateCommand command, const Invocation& invocation) {
  ProgressLine progress;
  command.options.should_stop = [once = command.once] { return once || told_to_finish; };
  if (!command.once) {
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, OnFinishSignal);
  }
  const Result<admin::Migrated> result =
      admin::Migrate(OriginOf(invocation), command.destination, command.options, progress);
  if (!result.ok()) return WithServerHint(result.status(), /*or_start=*/false);
  const admin::Migrated& migrated = *result;
  if (migrated.source_revision > migrated.revision) {
    progress.Note(fmt::format(
        "the source is still being written to: it is at revision {}, and the copy ends at {}",
        migrated.source_revision, migrated.revision));
  }
  const admin::MigratedAccounts& accounts = migrated.accounts;
  if (accounts.users + accounts.roles > 0) progress.Note(AboutAccounts(accounts));
  if (command.options.drop_auth) progress.Note("the copy has no users, and is open to anyone");
  if (invocation.json) {
    return JsonLine({{"keys", migrated.keys},
                     {"leases", migrated.leases},
                     {"revision", migrated.revision},
                     {"source_revision", migrated.source_revision},
                     {"auth", accounts.auth},
                     {"users", accounts.users},
                     {"roles", accounts.roles},
                     {"without_password", accounts.without_password}});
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
