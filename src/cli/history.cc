#include <absl/strings/str_cat.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/reaction.h"

namespace watchkv::cli {
namespace {

// After the last version, or in place of any.
absl::Status EndHistory(const HistoryCommand& command, const Context& context, bool found,
                        Revision compacted) {
  const std::string cut =
      absl::StrCat("the history before revision ", compacted, " has been compacted");
  if (!found) {
    return absl::NotFoundError(absl::StrCat("no version of ", command.key, " was found",
                                            compacted != 0 ? "; " + cut : ""));
  }
  if (compacted == 0) return absl::OkStatus();
  if (context.json) {
    return context.out.Write(JsonLine({{"type", "compacted"}, {"revision", compacted}}));
  }
  absl::Status flushed = context.out.Flush();
  if (flushed.ok()) Report(cut);
  return flushed;
}

}  // namespace

absl::Status Run(const HistoryCommand& command, const Context& context) {
  constexpr std::int64_t kPageVersions = 1'000;
  const auto format = context.json ? ChangeAsJson : ChangeAsText;
  HistoryOptions options{.revision = command.revision, .keys_only = command.keys_only};
  std::int64_t wanted = command.limit.value_or(std::numeric_limits<std::int64_t>::max());
  for (bool found = false; wanted > 0;) {
    options.limit = static_cast<std::uint32_t>(std::min(wanted, kPageVersions));
    const absl::StatusOr<HistoryPage> page = context.client.History(command.key, options);
    if (!page.ok()) return page.status();
    for (const WatchEvent& version : page->versions) {
      absl::Status written = context.out.Write(format(version, !command.keys_only));
      if (!written.ok()) return written;
      found = true;
      --wanted;
    }
    options.revision = page->next_revision;
    if (options.revision == 0) return EndHistory(command, context, found, page->compacted_revision);
  }
  return absl::OkStatus();
}

}  // namespace watchkv::cli
