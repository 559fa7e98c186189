#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/lease_id.h"

namespace watchkv::cli {
namespace {

// Far above what a server takes. It only keeps an endless input from filling the memory.
constexpr size_t kMaxInputMiB = 64;

absl::StatusOr<std::string> ReadInput() {
  if (isatty(STDIN_FILENO) != 0) Report("type the value, then Ctrl-D");
  std::string input;
  std::array<char, 64 << 10> block;
  while (std::feof(stdin) == 0) {
    input.append(block.data(), std::fread(block.data(), 1, block.size(), stdin));
    if (std::ferror(stdin) != 0) return absl::ErrnoToStatus(errno, "cannot read the value");
    if (input.size() > kMaxInputMiB << 20) {
      return absl::InvalidArgumentError(
          absl::StrCat("the value is too large: over ", kMaxInputMiB, " MiB"));
    }
  }
  return input;
}

absl::Status Conflict(const PutCommand& command, const RangeResult& current) {
  const std::string found =
      current.kvs.empty() ? " does not exist"
                          : absl::StrCat(" is at revision ", current.kvs.front().mod_revision);
  return absl::FailedPreconditionError(absl::StrCat(
      "--if-rev ", *command.if_revision, " failed, so nothing was written: ", command.key, found));
}

// Far enough over the limit, the transport refuses it, in other words than the store.
bool IsTooLarge(const absl::Status& status) {
  return absl::StrContains(status.message(), "request is too large") ||
         absl::StrContains(status.message(), "larger than max");
}

absl::StatusOr<Revision> Write(const PutCommand& command, std::string value, LeaseId lease,
                               const Client& client) {
  const size_t bytes = value.size();
  Txn txn;
  txn.Then(Op::Put(command.key, std::move(value), {.lease = lease}));
  if (command.if_revision) {
    txn.If(Compare::ModRevision(command.key) == *command.if_revision)
        .Else(Op::Range(Selector::Key(command.key), {.keys_only = true}));
  }
  const absl::StatusOr<TxnResult> result = client.Commit(txn);
  if (IsTooLarge(result.status())) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request is too large: a value of ", bytes,
                     " bytes and its key do not fit in the server's --max-request-bytes"));
  }
  if (!result.ok()) return result.status();
  if (!result->succeeded) return Conflict(command, result->results.at(0).range());
  return result->revision;
}

std::string Receipt(const PutCommand& command, Revision revision, const Lease& lease, bool json) {
  const std::string id = FormatLeaseId(lease.id);
  if (!json) {
    return absl::StrCat("OK (revision ", revision, lease.id == 0 ? "" : ", lease " + id, ")\n");
  }
  JsonObject fields{{"key", command.key}, {"revision", revision}};
  if (lease.id != 0) fields.push_back({"lease", id});
  if (lease.ttl.count() != 0) fields.push_back({"ttl", lease.ttl.count()});
  return JsonLine(fields);
}

}  // namespace

absl::Status Run(const PutCommand& command, const Context& context) {
  absl::StatusOr<std::string> value = command.value ? *command.value : ReadInput();
  if (!value.ok()) return value.status();
  const bool own_lease = command.ttl.count() != 0;
  const absl::StatusOr<Lease> lease =
      own_lease ? context.client.GrantLease(command.ttl) : Lease{command.lease};
  if (absl::IsUnknown(lease.status())) {
    return absl::UnavailableError("the key was not written, as its lease was not confirmed");
  }
  if (!lease.ok()) return lease.status();

  const absl::StatusOr<Revision> revision =
      Write(command, *std::move(value), lease->id, context.client);
  if (revision.ok()) return context.out.Write(Receipt(command, *revision, *lease, context.json));
  // After an unknown outcome the lease may have the key.
  if (own_lease && !absl::IsUnknown(revision.status())) {
    context.client.RevokeLease(lease->id).IgnoreError();
  }
  return revision.status();
}

}  // namespace watchkv::cli
