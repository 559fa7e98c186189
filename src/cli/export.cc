#include <unistd.h>

#include "cli/data_commands.h"
#include "cli/progress_line.h"

namespace watchkv::cli {

absl::Status Run(const ExportCommand& command, const Context& context) {
  const Selector keys = command.path.empty() ? Selector::Prefix("") : Selector::Tree(command.path);
  WATCHKV_ASSIGN_OR_RETURN(
      const RangeResult all,
      context.client.Range(keys, {.revision = command.revision, .count_only = true}));
  ProgressLine progress(/*wanted=*/isatty(STDOUT_FILENO) == 0);
  std::int64_t done = 0;
  const auto print = [&](const KeyValue& kv) {
    progress.Show("exporting", admin::Progress::Unit::kKeys, done++, all.count);
    return context.out.Write(ToJson(kv));
  };
  absl::Status status = context.client.Scan(keys, {.revision = all.revision}, print).status();
  if (status.ok() || absl::IsCancelled(status)) return status;
  return absl::AbortedError("the export is incomplete: " + Reason(status));
}

}  // namespace watchkv::cli
