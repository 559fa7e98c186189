#include "cli/cluster_flags.h"

#include <absl/strings/str_split.h>

#include "base/text.h"

namespace watchkv::cli {
namespace {

constexpr char kClusterStatusExamples[] =
    R"(Exits with 1 if a member does not answer, or has no leader.

Examples:
  watchkv status --endpoints a:2379,b:2379,c:2379
  watchkv status --cluster --json)";

constexpr char kMemberExamples[] = R"(Examples:
  watchkv member list
  watchkv member add d --peer-urls http://10.0.0.4:2380 --learner    prints d's flags
  watchkv member promote d                                           once it has caught up
  watchkv member update d --peer-urls http://10.0.0.5:2380
  watchkv member remove 8e9e05c52164694d)";

constexpr char kMoveLeaderExamples[] = R"(Examples:
  watchkv move-leader b)";

void DeclareMember(CLI::App& app, std::string& member) {
  app.add_option("MEMBER", member, "The member's id or name")
      ->required()
      ->check([](const std::string& text) { return text.empty() ? "it is empty" : ""; });
}

void DeclarePeerUrls(CLI::App& app, std::vector<std::string>& target) {
  app.add_option_function<std::string>(
         "--peer-urls", [&target](const std::string& urls) { target = absl::StrSplit(urls, ','); },
         "Where the other members reach it")
      ->type_name("URL[,URL]")
      ->required();
}

void DeclareStatus(CLI::App& app, StatusCommand& command) {
  app.add_flag("--cluster", command.cluster, "Every member, not only the endpoints");
}

void DeclareMemberList(CLI::App& app, MemberListCommand& command) {
  app.add_flag("--local", command.local, "As one member sees it, which needs no quorum");
}

void DeclareMemberAdd(CLI::App& app, MemberAddCommand& command) {
  app.add_option("NAME", command.name, "The new member's name")
      ->required()
      ->check([](const std::string& name) {
        const bool fits =
            !name.empty() && name.find_first_of(",= ") == name.npos && Escape(name) == name;
        return fits ? "" : "expected a printable word with no comma or equals sign";
      });
  DeclarePeerUrls(app, command.peer_urls);
  app.add_flag("--learner", command.learner, "It does not vote until it is promoted");
}

void DeclareMemberUpdate(CLI::App& app, MemberUpdateCommand& command) {
  DeclareMember(app, command.member);
  DeclarePeerUrls(app, command.peer_urls);
}

}  // namespace

void AddClusterCommands(CLI::App& parent, Invocation& to) {
  const auto member_alone = [](CLI::App& app, auto& command) {
    DeclareMember(app, command.member);
  };
  AddClientCommand<StatusCommand>(parent, to, "status",
                                  "Show each member's role, progress and size",
                                  kClusterStatusExamples, DeclareStatus);
  CLI::App& app = *parent.add_subcommand("member", "List and change a cluster's members");
  AddClientFlags(*app.require_subcommand(0, 1), to);
  AddClientCommand<MemberListCommand>(app, to, "list", "Show each member and its URLs",
                                      kMemberExamples, DeclareMemberList);
  AddClientCommand<MemberAddCommand>(app, to, "add", "Make room for a member, and print its flags",
                                     kMemberExamples, DeclareMemberAdd);
  AddClientCommand<MemberRemoveCommand>(app, to, "remove", "Take a member out for good",
                                        kMemberExamples, member_alone);
  AddClientCommand<MemberPromoteCommand>(app, to, "promote", "Give a learner the vote",
                                         kMemberExamples, member_alone);
  AddClientCommand<MemberUpdateCommand>(app, to, "update", "Change a member's peer URLs",
                                        kMemberExamples, DeclareMemberUpdate);
  app.footer(kMemberExamples);
  AddClientCommand<MoveLeaderCommand>(parent, to, "move-leader", "Have the leader hand over",
                                      kMoveLeaderExamples, member_alone);
}

}  // namespace watchkv::cli
