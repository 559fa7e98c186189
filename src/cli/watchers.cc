#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <array>

#include "base/text.h"
#include "cli/cluster_commands.h"
#include "cli/progress_line.h"
#include "cli/selector_text.h"
#include "cli/table.h"

namespace watchkv::cli {
namespace {

// All that `watchers` shows.
struct Audience {
  std::vector<MemberWatchers> members;
  SessionList sessions;
  std::vector<ObserverInfo> observers;
};

// A newer server may have more of them.
template <typename Enum, size_t kCount>
const char* NameIn(const std::array<const char*, kCount>& names, Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < kCount ? names[index] : "unknown";
}

const char* NameOf(WatchMode mode) { return NameIn(std::array{"every", "latest", "sync"}, mode); }

const char* NameOf(WatcherInfo::Api api) {
  return NameIn(std::array{"native", "etcd", "lock"}, api);
}

const char* NameOf(WatcherInfo::State state) {
  return NameIn(std::array{"live", "behind", "snapshot", "gathering"}, state);
}

// As the server's log has it.
std::string SessionName(std::uint64_t id) { return absl::StrCat(absl::Hex(id)); }

std::string AddressOf(const SessionInfo& session, const Audience& audience) {
  for (const MemberWatchers& member : audience.members) {
    for (const WatcherInfo& watcher : member.watchers) {
      if (watcher.session == session.id) return watcher.address;
    }
  }
  return "";
}

std::string MemberAsJson(const MemberWatchers& member) {
  std::string lines = JsonLine({{"type", "member"},
                                {"name", member.name},
                                {"id", FormatMemberId(member.id)},
                                {"every", member.every},
                                {"latest", member.latest},
                                {"sync", member.sync},
                                {"behind", member.behind},
                                {"max_lag", member.max_lag},
                                {"more", member.more}});
  for (const WatcherInfo& watcher : member.watchers) {
    const std::string session = SessionName(watcher.session);
    JsonObject fields{{"type", "watcher"},
                      {"member", member.name},
                      {"address", watcher.address},
                      {"user", watcher.user},
                      {"api", NameOf(watcher.api)},
                      {"http", watcher.http},
                      {"mode", NameOf(watcher.mode)},
                      {"state", NameOf(watcher.state)},
                      {"lag", watcher.lag},
                      {"selectors", SelectorsAsJson(watcher.selectors)},
                      {"abridged", watcher.abridged}};
    if (watcher.session != 0) fields.push_back({"session", session});
    lines += JsonLine(fields);
  }
  return lines;
}

std::string SessionAsJson(const SessionInfo& session, const Audience& audience) {
  std::vector<JsonObject> held;
  held.reserve(session.held_keys.size());
  for (const auto& [key, waiting] : session.held_keys) {
    held.push_back({{"key", key}, {"waiting_writers", waiting}});
  }
  return JsonLine({{"type", "session"},
                   {"session", SessionName(session.id)},
                   {"address", AddressOf(session, audience)},
                   {"user", session.user},
                   {"selectors", SelectorsAsJson(session.selectors)},
                   {"abridged", session.abridged},
                   {"ack_timeout_ms", session.ack_timeout.count()},
                   {"held_changes", session.held_changes},
                   {"oldest_held_revision", session.oldest_held_revision},
                   {"waiting_writers", session.waiting_writers},
                   {"held_keys", held}});
}

std::string AudienceAsJson(const Audience& audience) {
  std::string lines;
  for (const MemberWatchers& member : audience.members) lines += MemberAsJson(member);
  const SessionList& list = audience.sessions;
  if (list.count != 0) {
    lines += JsonLine({{"type", "sessions"},
                       {"sessions", list.count},
                       {"held_changes", list.held_changes},
                       {"waiting_writers", list.waiting_writers},
                       {"more", list.more}});
  }
  for (const SessionInfo& session : list.sessions) lines += SessionAsJson(session, audience);
  for (const ObserverInfo& observer : audience.observers) {
    JsonObject fields = ObserverAsJson(observer);
    fields.insert(fields.begin(), {"type", "observer"});
    lines += JsonLine(fields);
  }
  return lines;
}

template <typename Info>
std::string KeysCell(const Info& info) {
  return SelectorsAsText(info.selectors) + (info.abridged ? " ..." : "");
}

std::string Shown(size_t count, bool more) {
  return more ? absl::StrCat("; the first ", count, " shown\n") : "\n";
}

std::string WatchersAsText(const std::vector<MemberWatchers>& members) {
  std::vector<TableRow> rows{{"MEMBER", "CLIENT", "USER", "API", "MODE", "STATE", "LAG", "KEYS"}};
  std::string totals;
  for (const MemberWatchers& member : members) {
    for (const WatcherInfo& watcher : member.watchers) {
      rows.push_back({TextCell(member.name), TextCell(watcher.address), TextCell(watcher.user),
                      absl::StrCat(NameOf(watcher.api), watcher.http ? "/http" : ""),
                      NameOf(watcher.mode), NameOf(watcher.state), absl::StrCat(watcher.lag),
                      KeysCell(watcher)});
    }
    absl::StrAppend(&totals, Escape(member.name), " has ",
                    Counted(member.every + member.latest + member.sync, "watcher"), " (",
                    member.every, " every, ", member.latest, " latest, ", member.sync, " sync), ",
                    member.behind, " behind", Shown(member.watchers.size(), member.more));
  }
  return rows.size() == 1 ? totals : FormatTable(std::move(rows)) + totals;
}

std::string SessionsAsText(const Audience& audience) {
  const SessionList& list = audience.sessions;
  std::vector<TableRow> rows{{"SESSION", "CLIENT", "USER", "HELD", "WAITING", "KEYS"}};
  std::string held;
  for (const SessionInfo& session : list.sessions) {
    rows.push_back({SessionName(session.id), TextCell(AddressOf(session, audience)),
                    TextCell(session.user), absl::StrCat(session.held_changes),
                    absl::StrCat(session.waiting_writers), KeysCell(session)});
    for (const auto& [key, waiting] : session.held_keys) {
      absl::StrAppend(&held, SessionName(session.id), " holds ", Escape(key), ", with ",
                      Counted(waiting, "writer"), " waiting\n");
    }
  }
  return absl::StrCat(FormatTable(std::move(rows)), held, "in all ", Counted(list.count, "session"),
                      ", ", Counted(list.held_changes, "held change"), " and ",
                      Counted(list.waiting_writers, "waiting writer"),
                      Shown(list.sessions.size(), list.more));
}

std::string AudienceAsText(const Audience& audience) {
  std::string text = WatchersAsText(audience.members);
  if (!audience.sessions.sessions.empty()) text += "\n" + SessionsAsText(audience);
  if (!audience.observers.empty()) text += "\n" + ObserversAsTable(audience.observers);
  return text;
}

// These need a leader, which the watchers do not.
absl::Status AddSessionsAndObservers(const Client& client, const InspectOptions& options,
                                     Audience& audience) {
  absl::StatusOr<SessionList> sessions = client.ListSessions(options);
  if (!sessions.ok()) return sessions.status();
  audience.sessions = *std::move(sessions);
  absl::StatusOr<std::vector<ObserverInfo>> observers = client.ListObservers(options.key);
  if (!observers.ok()) return observers.status();
  audience.observers = *std::move(observers);
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const WatchersCommand& command, const Context& context) {
  auto members = context.client.ListWatchers(command.options);
  if (!members.ok()) return members.status();
  Audience audience;
  std::vector<std::string> troubles;
  for (MemberWatchers& member : *members) {
    if (member.failure.ok()) {
      audience.members.push_back(std::move(member));
    } else {
      troubles.push_back(absl::StrCat("member ", member.name, ": ", Reason(member.failure)));
    }
  }
  const absl::Status rest = AddSessionsAndObservers(context.client, command.options, audience);
  if (!rest.ok()) troubles.push_back("sessions and observers: " + Reason(rest));
  absl::Status written =
      context.out.Write(context.json ? AudienceAsJson(audience) : AudienceAsText(audience));
  return troubles.empty() ? written : absl::UnavailableError(absl::StrJoin(troubles, "; "));
}

}  // namespace watchkv::cli
