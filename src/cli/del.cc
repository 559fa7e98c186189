#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "cli/commands.h"

namespace watchkv::cli {

absl::Status Run(const DelCommand& command, const Context& context) {
  const absl::StatusOr<DeleteResult> result = context.client.Delete(
      command.tree ? Selector::Tree(command.key) : Selector::Key(command.key));
  if (!result.ok()) return result.status();
  return context.out.Write(
      context.json
          ? JsonLine({{"deleted", result->deleted}, {"revision", result->revision}})
          : absl::StrCat("deleted ", result->deleted, result->deleted == 1 ? " key" : " keys",
                         " (revision ", result->revision, ")\n"));
}

}  // namespace watchkv::cli
