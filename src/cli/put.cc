#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "cli/commands.h"
#include "cli/text.h"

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

}  // namespace

absl::Status Run(const PutCommand& command, const Context& context) {
  absl::StatusOr<std::string> value = command.value ? *command.value : ReadInput();
  if (!value.ok()) return value.status();

  Txn txn;
  txn.Then(Op::Put(command.key, *std::move(value)));
  if (command.if_revision) {
    txn.If(Compare::ModRevision(command.key) == *command.if_revision)
        .Else(Op::Range(Selector::Key(command.key), {.keys_only = true}));
  }
  const absl::StatusOr<TxnResult> result = context.client.Commit(txn);
  if (!result.ok()) return result.status();
  if (!result->succeeded) return Conflict(command, result->results.at(0).range());
  return context.out.Write(context.json
                               ? JsonLine({{"key", command.key}, {"revision", result->revision}})
                               : absl::StrCat("OK (revision ", result->revision, ")\n"));
}

}  // namespace watchkv::cli
