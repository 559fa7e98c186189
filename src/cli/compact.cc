#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "cli/commands.h"

namespace watchkv::cli {

absl::Status Run(const CompactCommand& command, const Context& context) {
  if (absl::Status status = context.client.Compact(command.revision); !status.ok()) return status;
  return context.out.Write(context.json ? JsonLine({{"compacted", command.revision}})
                                        : absl::StrCat("compacted the history before revision ",
                                                       command.revision, "\n"));
}

}  // namespace watchkv::cli
