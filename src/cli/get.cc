#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/lease_id.h"

namespace watchkv::cli {
namespace {

absl::Status GetTree(const GetCommand& command, const Context& context) {
  const auto print = [&](const KeyValue& kv) {
    return context.out.Write(context.json ? ToJson(kv)
                                          : Escape(kv.key) + " = " + Escape(kv.value) + '\n');
  };
  return context.client.Scan(Selector::Tree(command.key), {.revision = command.revision}, print)
      .status();
}

}  // namespace

std::string ToJson(const KeyValue& kv) {
  const std::string lease = FormatLeaseId(kv.lease);
  JsonObject fields{{"key", kv.key},
                    {"value", kv.value},
                    {"revision", kv.mod_revision},
                    {"create_revision", kv.create_revision},
                    {"version", kv.version}};
  if (kv.lease != 0) fields.push_back({"lease", lease});
  return JsonLine(fields);
}

absl::Status Run(const GetCommand& command, const Context& context) {
  if (command.tree) return GetTree(command, context);
  const auto found = context.client.Get(command.key, {.revision = command.revision});
  if (!found.ok()) return found.status();
  if (!found->has_value()) {
    const std::string when =
        command.revision > 0 ? absl::StrCat(" at revision ", command.revision) : "";
    return absl::NotFoundError(absl::StrCat("key not found", when, ": ", command.key));
  }
  const KeyValue& kv = **found;
  if (context.json) return context.out.Write(ToJson(kv));
  if (isatty(STDOUT_FILENO) == 0) return context.out.Write(kv.value);
  return context.out.Write(EscapeLines(kv.value) + (kv.value.ends_with('\n') ? "" : "\n"));
}

}  // namespace watchkv::cli
