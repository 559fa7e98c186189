#include "cli/reaction.h"

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "cli/child.h"

namespace watchkv::cli {
namespace {

using Type = WatchEvent::Type;

const char* TypeName(const WatchEvent& change) {
  return change.type == Type::kPut ? "put" : "delete";
}

}  // namespace

std::string ChangeAsJson(const WatchEvent& change, bool with_values) {
  std::vector<JsonField> fields{{"type", TypeName(change)}, {"key", change.kv.key}};
  if (with_values && change.type == Type::kPut) fields.push_back({"value", change.kv.value});
  fields.push_back({"revision", change.revision});
  if (change.previous) {
    if (with_values) fields.push_back({"prev_value", change.previous->value});
    fields.push_back({"prev_revision", change.previous->mod_revision});
  }
  if (change.expired) fields.push_back({"expired", true});
  return JsonLine(fields);
}

std::string ChangeAsText(const WatchEvent& change, bool with_values) {
  std::string line = absl::StrCat(TypeName(change), " ", Escape(change.kv.key));
  if (with_values && change.type == Type::kPut) line += " = " + Escape(change.kv.value);
  absl::StrAppend(&line, " (revision ", change.revision, change.expired ? ", expired" : "");
  if (change.previous) {
    absl::StrAppend(&line, ", was ", with_values ? Escape(change.previous->value) + " " : "",
                    "at revision ", change.previous->mod_revision);
  }
  return line + ")\n";
}

absl::Status Reaction::Print(const std::string& line) {
  const std::lock_guard lock(printing_);
  return context_.out.WriteNow(line, signals_.stop_fd);
}

absl::Status Reaction::Show(const WatchEvent& change) {
  if (context_.json) return Print(ChangeAsJson(change, with_values_));
  return program_.empty() ? Print(ChangeAsText(change, with_values_)) : absl::OkStatus();
}

absl::Status Reaction::RunProgram(const WatchEvent& change) {
  if (program_.empty()) return absl::OkStatus();
  std::map<std::string, std::string> variables = context_.access_variables;
  variables.insert({{"WATCHKV_KEY", change.kv.key},
                    {"WATCHKV_TYPE", TypeName(change)},
                    {"WATCHKV_REVISION", absl::StrCat(change.revision)},
                    {"WATCHKV_HOLD", change.hold}});
  absl::Status status = RunChild(program_, variables, change.kv.value, signals_);
  if (!status.ok() && !absl::IsCancelled(status)) {
    Report(absl::StrCat("command failed for ", TypeName(change), " ", change.kv.key,
                        " at revision ", change.revision, ": ", status.message()));
  }
  return status;
}

}  // namespace watchkv::cli
