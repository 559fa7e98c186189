#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>

#include "base/text.h"
#include "cli/cluster_commands.h"
#include "cli/progress_line.h"
#include "cli/table.h"

namespace watchkv::cli {
namespace {

constexpr std::array kStatusColumns{"ENDPOINT", "ID",       "NAME",    "ROLE",     "TERM",
                                    "INDEX",    "REVISION", "KEYS",    "WATCHERS", "WRITES",
                                    "EVENTS",   "SIZE",     "VERSION", "ALARMS"};

// What is wrong with it. An alarm is the cluster's, and has a column of its own.
std::vector<std::string> Troubles(const MemberStatus& member) {
  if (!member.failure.ok()) return {Reason(WithServerHint(member.failure, /*or_start=*/false))};
  std::vector<std::string> troubles;
  troubles.reserve(member.errors.size());
  for (const std::string& error : member.errors) {
    troubles.push_back(Reason(absl::UnavailableError(error)));
  }
  if (member.leader == 0 && troubles.empty()) troubles.emplace_back("no leader");
  return troubles;
}

std::string StatusAsJson(const MemberStatus& member) {
  const std::string id = FormatMemberId(member.id);
  const std::string leader_id = member.leader == 0 ? "" : FormatMemberId(member.leader);
  JsonObject fields{{"endpoint", member.endpoint}, {"answered", member.failure.ok()}};
  if (member.id != 0) {
    fields.insert(fields.end(), {{"id", id}, {"name", member.name}, {"learner", member.learner}});
  }
  if (member.failure.ok()) {
    fields.insert(fields.end(), {{"leader", member.leads()},
                                 {"leader_id", leader_id},
                                 {"term", static_cast<std::int64_t>(member.term)},
                                 {"index", static_cast<std::int64_t>(member.index)},
                                 {"revision", member.revision},
                                 {"bytes", member.size_bytes},
                                 {"version", member.version},
                                 {"alarms", member.alarms}});
  }
  if (const auto& activity = member.activity) {
    fields.insert(fields.end(), {{"compacted_revision", activity->compacted_revision},
                                 {"keys", activity->keys},
                                 {"watchers", activity->watchers},
                                 {"writes", activity->writes},
                                 {"events", activity->events}});
  }
  fields.push_back({"errors", Troubles(member)});
  return JsonLine(fields);
}

TableRow StatusAsRow(const MemberStatus& member) {
  TableRow row{TextCell(member.endpoint), member.id == 0 ? "-" : FormatMemberId(member.id),
               TextCell(member.name)};
  if (!member.failure.ok()) {
    row.emplace_back("unknown");
    row.resize(kStatusColumns.size(), "-");
    return row;
  }
  const char* role = member.learner ? "learner" : "follower";
  const auto count = [&member](std::int64_t MemberActivity::* field) {
    return member.activity ? absl::StrCat(*member.activity.*field) : "-";
  };
  row.insert(row.end(), {member.leads() ? "leader" : role, absl::StrCat(member.term),
                         absl::StrCat(member.index), absl::StrCat(member.revision),
                         count(&MemberActivity::keys), count(&MemberActivity::watchers),
                         count(&MemberActivity::writes), count(&MemberActivity::events),
                         Size(member.size_bytes), TextCell(member.version),
                         TextCell(absl::StrJoin(member.alarms, ","))});
  return row;
}

}  // namespace

absl::Status Run(const StatusCommand& command, const Context& context) {
  const absl::StatusOr<std::vector<MemberStatus>> members =
      command.cluster ? context.client.ClusterStatus() : context.client.EndpointStatus();
  if (!members.ok()) return members.status();
  std::string lines;
  std::vector<TableRow> rows{TableRow(kStatusColumns.begin(), kStatusColumns.end())};
  std::vector<std::string> troubles;
  for (const MemberStatus& member : *members) {
    lines += StatusAsJson(member);
    rows.push_back(StatusAsRow(member));
    for (const std::string& trouble : Troubles(member)) {
      const std::string who = member.endpoint.empty() ? FormatMemberId(member.id) : member.endpoint;
      troubles.push_back(absl::StrCat(who, ": ", trouble));
    }
  }
  absl::Status written = context.out.Write(context.json ? lines : FormatTable(std::move(rows)));
  return troubles.empty() ? written : absl::UnavailableError(absl::StrJoin(troubles, "; "));
}

}  // namespace watchkv::cli
