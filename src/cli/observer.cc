// `observer create`, `list` and `delete`.
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/selector_text.h"
#include "cli/table.h"

namespace watchkv::cli {
namespace {

TableRow AsRow(const ObserverInfo& observer) {
  const absl::Duration age = absl::FromChrono(observer.oldest_age);
  const absl::Duration shown = age < absl::Seconds(1) ? age : absl::Trunc(age, absl::Seconds(1));
  return {Escape(observer.name),
          absl::StrCat(observer.backlog),
          observer.backlog == 0 ? "-" : absl::FormatDuration(shown),
          absl::StrCat(observer.workers),
          absl::StrCat(observer.claimed),
          absl::StrCat(observer.failing),
          SelectorsAsText(observer.selectors)};
}

}  // namespace

JsonObject ObserverAsJson(const ObserverInfo& observer) {
  std::vector<JsonObject> failing;
  failing.reserve(observer.failing_keys.size());
  for (const auto& [key, failures, last_error] : observer.failing_keys) {
    failing.push_back({{"key", key}, {"failures", failures}, {"last_error", last_error}});
  }
  return {{"name", observer.name},       {"selectors", SelectorsAsJson(observer.selectors)},
          {"backlog", observer.backlog}, {"oldest_age_ms", observer.oldest_age.count()},
          {"workers", observer.workers}, {"claimed", observer.claimed},
          {"failing", observer.failing}, {"failing_keys", failing}};
}

std::string ObserversAsTable(const std::vector<ObserverInfo>& observers) {
  std::vector<TableRow> rows{
      {"NAME", "BACKLOG", "OLDEST", "WORKERS", "CLAIMED", "FAILING", "KEYS"}};
  std::string failing;
  for (const ObserverInfo& observer : observers) {
    rows.push_back(AsRow(observer));
    for (const auto& [key, failures, last_error] : observer.failing_keys) {
      absl::StrAppend(&failing, Escape(observer.name), ": ", Escape(key), " failed ", failures,
                      failures == 1 ? " time: " : " times: ", Escape(last_error), "\n");
    }
  }
  const std::string table = FormatTable(std::move(rows));
  return failing.empty() ? table : absl::StrCat(table, "\n", failing);
}

absl::Status Run(const ObserverCreateCommand& command, const Context& context) {
  const absl::StatusOr<Revision> revision =
      context.client.CreateObserver(command.name, command.selector, command.options);
  if (!revision.ok()) return revision.status();
  return context.out.Write(
      context.json ? JsonLine({{"name", command.name}, {"revision", *revision}})
                   : absl::StrCat("created ", command.name, " (revision ", *revision, ")\n"));
}

absl::Status Run(const ObserverListCommand& /*command*/, const Context& context) {
  const absl::StatusOr<std::vector<ObserverInfo>> observers = context.client.ListObservers();
  if (!observers.ok()) return observers.status();
  if (!context.json) return context.out.Write(ObserversAsTable(*observers));
  std::string lines;
  for (const ObserverInfo& observer : *observers) lines += JsonLine(ObserverAsJson(observer));
  return context.out.Write(lines);
}

absl::Status Run(const ObserverDeleteCommand& command, const Context& context) {
  if (absl::Status status = context.client.DeleteObserver(command.name); !status.ok())
    return status;
  return context.out.Write(context.json ? JsonLine({{"name", command.name}, {"deleted", true}})
                                        : absl::StrCat("deleted ", command.name, "\n"));
}

}  // namespace watchkv::cli
