// `member list`, `add`, `remove`, `promote` and `update`, and `move-leader`.
#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"
#include "cli/cluster_commands.h"
#include "cli/table.h"

namespace watchkv::cli {
namespace {

std::string UrlsCell(const std::vector<std::string>& urls) {
  return urls.empty() ? "-" : Escape(absl::StrJoin(urls, ","));
}

std::string ShellWord(const std::string& word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-_=,.:/").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, plain)) return word;
  return absl::StrCat("'", absl::StrReplaceAll(Escape(word), {{"'", "'\\''"}}), "'");
}

absl::StatusOr<Member> FindMember(const Client& client, const std::string& word) {
  absl::StatusOr<std::vector<Member>> members = client.ListMembers();
  if (!members.ok()) return members.status();
  MemberId id = 0;
  if (!absl::SimpleHexAtoi(word, &id)) id = 0;
  std::erase_if(*members, [&](const Member& each) { return each.id != id && each.name != word; });
  if (members->size() == 1) return members->front();
  if (members->empty()) return absl::NotFoundError("no member has the id or name " + word);
  return absl::InvalidArgumentError(absl::StrCat("several members go by ", word, "; give an id"));
}

// `done` is a JSON field's name, and `phrase` what comes before the member in the text.
absl::Status ChangeMember(const Context& context, const std::string& word, const char* done,
                          const char* phrase, absl::FunctionRef<absl::Status(MemberId)> change) {
  const absl::StatusOr<Member> member = FindMember(context.client, word);
  if (!member.ok()) return member.status();
  if (absl::Status status = change(member->id); !status.ok()) return status;
  const std::string id = FormatMemberId(member->id);
  if (context.json) {
    return context.out.Write(JsonLine({{"id", id}, {"name", member->name}, {done, true}}));
  }
  const std::string name = member->name.empty() ? "" : " (" + Escape(member->name) + ")";
  return context.out.Write(absl::StrCat(phrase, " ", id, name, "\n"));
}

std::string InitialCluster(const AddedMember& added, const std::string& name) {
  std::vector<std::string> entries;
  for (const Member& member : added.members) {
    std::string known_as = member.id == added.id ? name : member.name;
    // Another that is yet to be started has no name, and is recognised by its URLs.
    if (known_as.empty()) known_as = FormatMemberId(member.id);
    for (const std::string& url : member.peer_urls) {
      entries.push_back(absl::StrCat(known_as, "=", url));
    }
  }
  return absl::StrJoin(entries, ",");
}

}  // namespace

std::string FormatMemberId(MemberId id) { return absl::StrCat(absl::Hex(id)); }

absl::Status Run(const MemberListCommand& command, const Context& context) {
  const absl::StatusOr<std::vector<Member>> members = context.client.ListMembers(!command.local);
  if (!members.ok()) return members.status();
  std::string lines;
  std::vector<TableRow> rows{{"ID", "NAME", "ROLE", "PEER URLS", "CLIENT URLS"}};
  for (const Member& member : *members) {
    const std::string id = FormatMemberId(member.id);
    lines += JsonLine({{"id", id},
                       {"name", member.name},
                       {"learner", member.learner},
                       {"started", !member.name.empty()},
                       {"peer_urls", member.peer_urls},
                       {"client_urls", member.client_urls}});
    rows.push_back({id, member.name.empty() ? "(not started)" : Escape(member.name),
                    member.learner ? "learner" : "voter", UrlsCell(member.peer_urls),
                    UrlsCell(member.client_urls)});
  }
  return context.out.Write(context.json ? lines : FormatTable(std::move(rows)));
}

absl::Status Run(const MemberAddCommand& command, const Context& context) {
  // The cluster is not told the name, so the clash would show only when the member starts.
  const absl::StatusOr<std::vector<Member>> members = context.client.ListMembers();
  if (!members.ok()) return members.status();
  if (std::ranges::count(*members, command.name, &Member::name) != 0) {
    return absl::AlreadyExistsError(absl::StrCat("a member is called ", command.name, " already"));
  }
  const absl::StatusOr<AddedMember> added =
      context.client.AddMember(command.peer_urls, command.learner);
  if (!added.ok()) return added.status();

  const std::string id = FormatMemberId(added->id);
  std::vector<std::string> flags{
      "--name=" + command.name,
      "--initial-advertise-peer-urls=" + absl::StrJoin(command.peer_urls, ","),
      "--initial-cluster=" + InitialCluster(*added, command.name),
      "--initial-cluster-state=existing"};
  if (context.json) {
    return context.out.Write(JsonLine(
        {{"id", id}, {"name", command.name}, {"learner", command.learner}, {"flags", flags}}));
  }
  Report(absl::StrCat("added the ", command.learner ? "learner " : "voter ", id,
                      "; start it on an empty --data-dir, with its own --listen-peer-urls and "
                      "--listen-client-urls, and these flags"));
  std::ranges::transform(flags, flags.begin(), ShellWord);
  return context.out.Write(absl::StrJoin(flags, " ") + '\n');
}

absl::Status Run(const MemberRemoveCommand& command, const Context& context) {
  return ChangeMember(context, command.member, "removed", "removed",
                      [&](MemberId id) { return context.client.RemoveMember(id); });
}

absl::Status Run(const MemberPromoteCommand& command, const Context& context) {
  return ChangeMember(context, command.member, "promoted", "promoted",
                      [&](MemberId id) { return context.client.PromoteMember(id); });
}

absl::Status Run(const MemberUpdateCommand& command, const Context& context) {
  return ChangeMember(context, command.member, "updated", "updated", [&](MemberId id) {
    return context.client.UpdateMember(id, command.peer_urls);
  });
}

absl::Status Run(const MoveLeaderCommand& command, const Context& context) {
  return ChangeMember(context, command.member, "leader", "the leader is now",
                      [&](MemberId id) { return context.client.MoveLeader(id); });
}

}  // namespace watchkv::cli
