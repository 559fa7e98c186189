// `lease grant`, `revoke`, `list`, `show` and `keep-alive`.
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/lease_id.h"
#include "cli/signals.h"

namespace watchkv::cli {
namespace {

std::string AsText(std::chrono::seconds time) {
  return absl::FormatDuration(absl::FromChrono(time));
}

absl::Status About(LeaseId lease, const absl::Status& status) {
  return {status.code(), absl::StrCat("lease ", FormatLeaseId(lease), ": ", Reason(status))};
}

std::string AsJson(const Lease& lease) {
  return JsonLine({{"lease", FormatLeaseId(lease.id)}, {"ttl", lease.ttl.count()}});
}

std::string Renewed(const Lease& lease, const Context& context) {
  if (context.json) return AsJson(lease);
  return absl::StrCat("renewed ", FormatLeaseId(lease.id), " for ", AsText(lease.ttl), "\n");
}

absl::Status KeepAlive(const LeaseKeepAliveCommand& command, const Context& context) {
  const absl::StatusOr<Signals> signals = CatchSignals();
  if (!signals.ok()) return signals.status();
  absl::Status loss;
  absl::StatusOr<LeaseHandle> handle =
      context.client.KeepLease(command.lease, [&](const absl::Status& reason) {
        loss = {reason.code(), "lost: " + Reason(reason)};
        signals->Stop();
      });
  if (!handle.ok()) return About(command.lease, handle.status());
  absl::Status status =
      context.out.WriteNow(Renewed({command.lease, handle->ttl()}, context), signals->stop_fd);
  // The lease outlasts the output's reader, who may have wanted only that line.
  if (status.ok() || absl::IsCancelled(status)) signals->WaitForSignal();

  absl::Status revoked;
  if (command.revoke) revoked = handle->Revoke();
  handle->Release();
  loss.Update(revoked);
  return loss.ok() ? status : About(command.lease, loss);
}

}  // namespace

absl::Status Run(const LeaseGrantCommand& command, const Context& context) {
  const absl::StatusOr<Lease> lease = context.client.GrantLease(command.ttl);
  if (!lease.ok()) return lease.status();
  return context.out.Write(context.json ? AsJson(*lease) : FormatLeaseId(lease->id) + '\n');
}

absl::Status Run(const LeaseRevokeCommand& command, const Context& context) {
  const absl::StatusOr<Revision> revision = context.client.RevokeLease(command.lease);
  if (!revision.ok()) return About(command.lease, revision.status());
  const std::string id = FormatLeaseId(command.lease);
  return context.out.Write(context.json
                               ? JsonLine({{"lease", id}, {"revision", *revision}})
                               : absl::StrCat("revoked ", id, " (revision ", *revision, ")\n"));
}

absl::Status Run(const LeaseListCommand& /*command*/, const Context& context) {
  const absl::StatusOr<std::vector<LeaseId>> leases = context.client.ListLeases();
  if (!leases.ok()) return leases.status();
  std::string lines;
  for (const LeaseId lease : *leases) {
    const std::string id = FormatLeaseId(lease);
    lines += context.json ? JsonLine({{"lease", id}}) : id + '\n';
  }
  return context.out.Write(lines);
}

absl::Status Run(const LeaseShowCommand& command, const Context& context) {
  const absl::StatusOr<LeaseInfo> info =
      context.client.LeaseTimeToLive(command.lease, /*with_keys=*/true);
  if (!info.ok()) return About(command.lease, info.status());
  const std::string id = FormatLeaseId(command.lease);
  if (context.json) {
    std::vector<JsonObject> keys;
    keys.reserve(info->keys.size());
    for (const std::string& key : info->keys) keys.push_back({{"key", key}});
    return context.out.Write(JsonLine({{"lease", id},
                                       {"ttl", info->lease.ttl.count()},
                                       {"remaining", info->remaining.count()},
                                       {"keys", keys}}));
  }
  std::string text = absl::StrCat(id, " has ", AsText(info->remaining), " left of ",
                                  AsText(info->lease.ttl), "\n");
  for (const std::string& key : info->keys) absl::StrAppend(&text, "  ", Escape(key), "\n");
  return context.out.Write(text);
}

absl::Status Run(const LeaseKeepAliveCommand& command, const Context& context) {
  if (!command.once) return KeepAlive(command, context);
  const absl::StatusOr<Lease> lease = context.client.RenewLease(command.lease);
  if (!lease.ok()) return About(command.lease, lease.status());
  return context.out.Write(Renewed(*lease, context));
}

}  // namespace watchkv::cli
