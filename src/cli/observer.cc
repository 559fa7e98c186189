// `observer create`, `list` and `delete`.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"

namespace watchkv::cli {
namespace {

const char* KindName(const Selector& selector) {
  constexpr std::array kNames{"key", "tree", "glob", "prefix", "range"};
  return kNames.at(static_cast<size_t>(selector.kind));
}

std::string AsJson(const ObserverInfo& observer) {
  std::vector<JsonObject> selectors;
  for (const Selector& selector : observer.selectors) {
    JsonObject& fields = selectors.emplace_back(JsonObject{{KindName(selector), selector.key}});
    if (selector.depth) fields.push_back({"depth", std::int64_t{*selector.depth}});
    if (selector.kind == Selector::Kind::kRange) fields.push_back({"end", selector.end});
  }
  std::vector<JsonObject> failing;
  failing.reserve(observer.failing_keys.size());
  for (const auto& [key, failures, last_error] : observer.failing_keys) {
    failing.push_back({{"key", key}, {"failures", failures}, {"last_error", last_error}});
  }
  return JsonLine({{"name", observer.name},
                   {"selectors", selectors},
                   {"backlog", observer.backlog},
                   {"oldest_age_ms", observer.oldest_age.count()},
                   {"workers", observer.workers},
                   {"claimed", observer.claimed},
                   {"failing", observer.failing},
                   {"failing_keys", failing}});
}

void AppendSelector(std::string* text, const Selector& selector) {
  absl::StrAppend(text, KindName(selector), " ", Escape(selector.key));
  if (selector.depth) absl::StrAppend(text, " to depth ", *selector.depth);
  if (!selector.end.empty()) absl::StrAppend(text, " to ", Escape(selector.end));
}

TableRow AsRow(const ObserverInfo& observer) {
  const absl::Duration age = absl::FromChrono(observer.oldest_age);
  const absl::Duration shown = age < absl::Seconds(1) ? age : absl::Trunc(age, absl::Seconds(1));
  return {Escape(observer.name),
          absl::StrCat(observer.backlog),
          observer.backlog == 0 ? "-" : absl::FormatDuration(shown),
          absl::StrCat(observer.workers),
          absl::StrCat(observer.claimed),
          absl::StrCat(observer.failing),
          absl::StrJoin(observer.selectors, ", ", AppendSelector)};
}

std::string AsTable(const std::vector<ObserverInfo>& observers) {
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

}  // namespace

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
  if (!context.json) return context.out.Write(AsTable(*observers));
  std::string lines;
  for (const ObserverInfo& observer : *observers) lines += AsJson(observer);
  return context.out.Write(lines);
}

absl::Status Run(const ObserverDeleteCommand& command, const Context& context) {
  if (absl::Status status = context.client.DeleteObserver(command.name); !status.ok())
    return status;
  return context.out.Write(context.json ? JsonLine({{"name", command.name}, {"deleted", true}})
                                        : absl::StrCat("deleted ", command.name, "\n"));
}

}  // namespace watchkv::cli
