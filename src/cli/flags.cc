// The client commands' flags are declared here, because CLI11 makes a file slow to compile.
#include "cli/flags.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "cli/cluster_flags.h"
#include "cli/completion.h"
#include "cli/data_flags.h"
#include "cli/help.h"
#include "cli/lease_id.h"
#include "cli/options.h"
#include "cli/outline.h"
#include "cli/shell_flags.h"
#include "config/help.h"

namespace watchkv::cli {
namespace {

// Keeps each option to a line: CLI11 would also list what it needs and excludes.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    const bool takes_value = option->nonpositional() && option->get_expected_min() > 0;
    return takes_value ? " " + option->get_type_name() : "";
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string usual = option->get_default_str();
    return option->get_description() + (usual.empty() ? "" : " (default: " + usual + ")");
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    std::string usage = Formatter::make_usage(app, std::move(name));
    if (app->get_name() == "watch") usage.insert(usage.size() - 1, " [-- COMMAND...]");
    if (app->get_name() == "run") usage.insert(usage.size() - 1, " -- COMMAND...");
    return usage;
  }
};

// Sets `target` to `value` if the flag is given.
template <typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& name, T& target, T value,
                       const std::string& help) {
  return app.add_flag_callback(name, [&target, value] { target = value; }, help);
}

// A duration, or seconds as etcdctl takes them. Rounded up, so that nothing expires early.
CLI::Option* AddTtl(CLI::App& app, const std::string& name, std::chrono::seconds& target,
                    const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    const bool bare = text.find_first_not_of("0123456789") == std::string::npos;
    absl::Duration ttl;
    if (!absl::ParseDuration(bare ? text + "s" : text, &ttl) || ttl <= absl::ZeroDuration() ||
        ttl == absl::InfiniteDuration()) {
      throw CLI::ValidationError(
          name, "expected a duration such as 30s or 24h (hours are the largest unit), got " + text);
    }
    target = absl::ToChronoSeconds(absl::Ceil(ttl, absl::Seconds(1)));
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("DURATION");
}

CLI::Option* AddLeaseId(CLI::App& app, const std::string& name, LeaseId& target,
                        const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    const std::optional<LeaseId> lease = ParseLeaseId(text);
    if (!lease) throw CLI::ValidationError(name, "expected a lease's hexadecimal id, got " + text);
    target = *lease;
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("ID");
}

void Declare(CLI::App& app, PutCommand& command) {
  app.add_option("KEY", command.key, "The key to set")->required();
  app.add_option_function<std::string>(
      "VALUE", [&command](const std::string& value) { command.value = value; },
      "Its value (default: all of stdin)");
  AddNumber(app, "--if-rev", command.if_revision, Revision{0},
            "Only if the key last changed at revision N; 0: only if it does not exist");
  auto* ttl = AddTtl(app, "--ttl", command.ttl, "Delete the key after this long, by a new lease");
  AddLeaseId(app, "--lease", command.lease, "Delete the key when this lease ends")->excludes(ttl);
}

void Declare(CLI::App& app, GetCommand& command) {
  app.add_option("KEY", command.key, "The key to read")->required();
  app.add_flag("--tree", command.tree, "Also every key below it, all at one revision");
  AddNumber(app, "--rev", command.revision, Revision{0}, "As it was at revision N");
}

void Declare(CLI::App& app, HistoryCommand& command) {
  app.add_option("KEY", command.key, "The key, which may have been deleted")->required();
  AddNumber(app, "--rev", command.revision, Revision{0}, "Go back from revision N");
  AddNumber(app, "--limit", command.limit, std::int64_t{1}, "At most N versions");
  app.add_flag("--keys-only", command.keys_only, "No values");
}

void Declare(CLI::App& app, WatchersCommand& command) {
  app.add_option("KEY", command.options.key, "Only those that select this key");
  AddNumber(app, "--limit", command.options.limit, std::uint32_t{1},
            "At most N watchers of each member, and N sessions; up to 1000")
      ->default_str("100");
}

void Declare(CLI::App& app, DelCommand& command) {
  app.add_option("KEY", command.key, "The key to delete")->required();
  app.add_flag("--tree", command.tree, "Also every key below it, all in one revision");
}

void Declare(CLI::App& app, CompactCommand& command) {
  AddNumber(app, "REV", command.revision, Revision{1}, "The oldest revision to keep")->required();
}

template <typename Command>
  requires std::same_as<Command, LsCommand> || std::same_as<Command, TreeCommand>
void Declare(CLI::App& app, Command& command) {
  app.add_option("PATH", command.path, "Where to start (default: above all keys)");
}

void DeclareSelector(CLI::App& app, Selector& selector) {
  using Kind = Selector::Kind;
  app.add_option("KEY", selector.key, "The key, or a path, pattern or prefix")->required();
  auto* tree = AddChoice(app, "--tree", selector.kind, Kind::kTree, "KEY and every key below it");
  AddNumber(app, "--depth", selector.depth, std::uint32_t{0}, "At most N levels below KEY")
      ->needs(tree);
  auto* glob = AddChoice(app, "--glob", selector.kind, Kind::kGlob,
                         "KEY is a pattern: * within a segment, ** for any segments");
  AddChoice(app, "--prefix", selector.kind, Kind::kPrefix, "Every key that starts with KEY")
      ->excludes(tree, glob->excludes(tree));
}

void DeclareMode(CLI::App& app, WatchOptions& options) {
  const auto parse = [&options](const std::string& name) {
    if (name == "every") return;
    if (name != "latest" && name != "sync") {
      throw CLI::ValidationError("--mode", "expected every, latest or sync, got " + name);
    }
    options.mode = name == "sync" ? WatchMode::kSync : WatchMode::kLatest;
  };
  app.add_option_function<std::string>(
         "--mode", parse, "every change, the latest of each key, or sync: writers wait")
      ->type_name("every|latest|sync")
      ->default_str("every");
  AddDuration(app, "--interval", options.interval, "latest: how long a batch gathers")
      ->default_str("100ms");
  AddDuration(app, "--ack-timeout", options.ack_timeout, "sync: how long writers wait for an event")
      ->default_str("2s");
}

void Declare(CLI::App& app, WatchCommand& command) {
  using Filter = WatchOptions::Filter;
  WatchOptions& options = command.options;

  DeclareSelector(app, command.selector);
  DeclareMode(app, options);
  auto* from = AddNumber(app, "--from", options.from, Revision{0}, "Start at revision N");
  app.add_flag("--snapshot", options.snapshot, "First the keys as they are now")->excludes(from);
  AddNumber(app, "--count", command.count, std::int64_t{1}, "Exit after N puts and deletes");
  auto* puts = AddChoice(app, "--puts-only", options.filter, Filter::kPutsOnly, "No deletes");
  AddChoice(app, "--deletes-only", options.filter, Filter::kDeletesOnly, "No puts")->excludes(puts);
  app.add_flag("--keys-only", options.keys_only, "No values");
  app.add_flag("--prev", options.previous, "Also what each change replaced");
  app.add_flag("--skip-unchanged", options.skip_unchanged, "No puts that keep the value as it was");
}

void DeclareName(CLI::App& app, std::string& name) {
  app.add_option("NAME", name, "The observer's name")->required();
}

void Declare(CLI::App& app, ObserverCreateCommand& command) {
  DeclareName(app, command.name);
  DeclareSelector(app, command.selector);
  app.add_flag("--backfill", command.options.backfill, "Also the keys that exist now");
}

void Declare(CLI::App& /*app*/, ObserverListCommand& /*command*/) {}

void Declare(CLI::App& app, ObserverDeleteCommand& command) { DeclareName(app, command.name); }

void Declare(CLI::App& app, ObserverRunCommand& command) {
  DeclareName(app, command.name);
  AddNumber(app, "--count", command.count, std::int64_t{1}, "Exit after N acknowledgements");
  AddDuration(app, "--claim-timeout", command.claim_timeout,
              "How long COMMAND has before another worker gets its key")
      ->default_str("30s");
}

void Declare(CLI::App& app, LeaseGrantCommand& command) {
  AddTtl(app, "TTL", command.ttl, "How long it lasts unless renewed, such as 30s")->required();
}

void Declare(CLI::App& /*app*/, LeaseListCommand& /*command*/) {}

template <typename Command>
  requires std::same_as<Command, LeaseRevokeCommand> || std::same_as<Command, LeaseShowCommand>
void Declare(CLI::App& app, Command& command) {
  AddLeaseId(app, "ID", command.lease, "The lease")->required();
}

void Declare(CLI::App& app, LeaseKeepAliveCommand& command) {
  AddLeaseId(app, "ID", command.lease, "The lease")->required();
  auto* once = app.add_flag("--once", command.once, "Renew it once, and exit");
  app.add_flag("--revoke", command.revoke, "Revoke it on exit")->excludes(once);
}

template <typename Command>
void AddCommand(CLI::App& app, Invocation& invocation, const char* name, const char* summary,
                const char* examples) {
  AddClientCommand<Command>(app, invocation, name, summary, examples,
                            [](CLI::App& own, Command& command) { Declare(own, command); });
}

void AddObserverCommands(CLI::App& parent, Invocation& to) {
  CLI::App& app = *parent.add_subcommand("observer", "Keep work in the store, and share it out");
  AddClientFlags(*app.require_subcommand(0, 1), to);
  AddCommand<ObserverCreateCommand>(app, to, "create", "Start to note which keys change",
                                    kObserverCreateExamples);
  AddCommand<ObserverListCommand>(app, to, "list", "Show each observer's backlog and workers",
                                  kObserverListExamples);
  AddCommand<ObserverDeleteCommand>(app, to, "delete", "Delete an observer and its backlog",
                                    kObserverDeleteExamples);
  AddCommand<ObserverRunCommand>(app, to, "run", "Be a worker: run a command for each changed key",
                                 kObserverRunExamples);
  app.footer(kObserverExamples);
}

void AddLeaseCommands(CLI::App& parent, Invocation& to) {
  CLI::App& app = *parent.add_subcommand("lease", "Let keys expire unless they are kept alive");
  AddClientFlags(*app.require_subcommand(0, 1), to);
  AddCommand<LeaseGrantCommand>(app, to, "grant", "Make a lease, and print its id", kLeaseExamples);
  AddCommand<LeaseRevokeCommand>(app, to, "revoke", "End a lease, and delete its keys",
                                 kLeaseExamples);
  AddCommand<LeaseListCommand>(app, to, "list", "Print each lease's id", kLeaseExamples);
  AddCommand<LeaseShowCommand>(app, to, "show", "Show a lease's time left and keys",
                               kLeaseExamples);
  AddCommand<LeaseKeepAliveCommand>(app, to, "keep-alive", "Renew a lease until stopped",
                                    kLeaseExamples);
  app.footer(kLeaseExamples);
}

void Declare(CLI::App& app, Invocation& to) {
  app.formatter(std::make_shared<HelpFormatter>());
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", config::Version());
  AddClientFlags(app, to);
  // Only for the help: src/config reads its flags, which follow Go's rules.
  app.add_subcommand("serve", "Run a server")->preparse_callback([](std::size_t) {
    throw CLI::ValidationError("serve must be the first word");
  });
  AddCommand<PutCommand>(app, to, "put", "Set a key", kPutExamples);
  AddCommand<GetCommand>(app, to, "get", "Read a key or a tree", kGetExamples);
  AddCommand<HistoryCommand>(app, to, "history", "Show a key's versions, newest first",
                             kHistoryExamples);
  AddCommand<DelCommand>(app, to, "del", "Delete a key or a tree", kDelExamples);
  AddCommand<WatchCommand>(app, to, "watch", "Follow changes, and run a command for each",
                           kWatchExamples);
  AddCommand<WatchersCommand>(app, to, "watchers", "Show who watches what, and who holds writers",
                              kWatchersExamples);
  AddObserverCommands(app, to);
  AddLeaseCommands(app, to);
  AddCommand<LsCommand>(app, to, "ls", "List one level of a tree", kLsExamples);
  AddCommand<TreeCommand>(app, to, "tree", "Draw a whole tree", kTreeExamples);
  AddCommand<CompactCommand>(app, to, "compact", "Forget old history", kCompactExamples);
  AddDataCommands(app, to);
  AddClusterCommands(app, to);
  AddShellCommands(app, to);
  app.footer(kOverviewExamples);
}

// Cuts `-- COMMAND...` off a watch or observer, since CLI11 would rewrite a word such as "[a,b]".
// No program starts with a dash, so there the "--" only protects a KEY.
std::vector<std::string> TakeProgram(const CLI::App& app, std::vector<std::string>& arguments) {
  const auto name = std::ranges::find_if(arguments, [&](const std::string& word) {
    return !app.get_subcommands([&](const CLI::App* each) { return each->check_name(word); })
                .empty();
  });
  if (name == arguments.end() || (*name != "watch" && *name != "observer")) return {};
  for (auto word = name; word != arguments.end(); ++word) {
    if (*word != "--") continue;
    if (word + 1 == arguments.end()) throw CLI::ValidationError("a COMMAND must follow --");
    if (word[1].starts_with('-')) continue;
    std::vector<std::string> program(word + 1, arguments.end());
    arguments.erase(word, arguments.end());
    return program;
  }
  return {};
}

// The innermost subcommand that was named, and the words that name it.
std::pair<const CLI::App*, std::string> Chosen(const CLI::App& app) {
  std::pair<const CLI::App*, std::string> chosen{&app, app.get_name()};
  while (!chosen.first->get_subcommands().empty()) {
    chosen.first = chosen.first->get_subcommands().front();
    chosen.second += " " + chosen.first->get_name();
  }
  return chosen;
}

bool NeedsSubcommand(const CLI::App& app) {
  return !Chosen(app).first->get_subcommands({}).empty();
}

template <typename Command>
bool IsAdmin(const Invocation& invocation) {
  const auto* admin = std::get_if<AdminCommand>(&invocation.command);
  return admin != nullptr && std::holds_alternative<Command>(*admin);
}

// `urls_from` names where the endpoints came from.
void CompleteAccess(Invocation& invocation, const char* urls_from) {
  absl::StatusOr<ClientOptions> options = ResolveAccess(invocation.access);
  if (!options.ok()) {
    const std::string why(options.status().message());
    if (why.starts_with("bad endpoint")) throw CLI::ValidationError(urls_from, why);
    throw CLI::ValidationError(why);
  }
  options->timeout = invocation.client.timeout;
  invocation.client = *std::move(options);
}

void CheckMode(const WatchOptions& options) {
  using namespace std::chrono_literals;
  if (options.interval > 1h) throw CLI::ValidationError("--interval must be at most 1h");
  if (options.ack_timeout != 0ms && (options.ack_timeout < 100ms || options.ack_timeout > 60s)) {
    throw CLI::ValidationError("--ack-timeout must be from 100ms to 60s");
  }
  if (options.interval.count() != 0 && options.mode != WatchMode::kLatest) {
    throw CLI::ValidationError("--interval needs --mode latest");
  }
  if (options.ack_timeout.count() != 0 && options.mode != WatchMode::kSync) {
    throw CLI::ValidationError("--ack-timeout needs --mode sync");
  }
  if (options.from != 0 && options.mode == WatchMode::kSync) {
    throw CLI::ValidationError("--mode sync starts now, so it takes no --from");
  }
}

// What CLI11 cannot see: the program, and how a flag depends on another's value.
void Complete(ClientCommand& command, std::vector<std::string> program) {
  if (auto* watch = std::get_if<WatchCommand>(&command)) {
    CheckMode(watch->options);
    watch->program = std::move(program);
  } else if (auto* run = std::get_if<ObserverRunCommand>(&command)) {
    if (program.empty()) throw CLI::RequiredError("-- COMMAND");
    run->program = std::move(program);
  } else if (!program.empty()) {
    throw CLI::ValidationError("not expected: -- " + absl::StrJoin(program, " "));
  }
}

void Parse(CLI::App& app, std::vector<std::string>& arguments, Invocation& invocation) {
  std::vector<std::string> program = TakeProgram(app, arguments);
  // CLI11 takes this word for the end of a subcommand, and would drop it without a sound.
  if (std::ranges::find(arguments, "++") < std::ranges::find(arguments, "--")) {
    throw CLI::ValidationError("write -- before the word ++");
  }
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::ExtrasError&) {
    // CLI11 lists them backwards.
    throw CLI::ValidationError(
        absl::StrCat(NeedsSubcommand(app) ? "unknown subcommand: " : "not expected: ",
                     absl::StrJoin(app.remaining(/*recurse=*/true), " ")));
  }
  if (NeedsSubcommand(app)) throw CLI::RequiredError("A subcommand");
  auto* command = std::get_if<ClientCommand>(&invocation.command);
  if (command != nullptr) Complete(*command, std::move(program));
  if (command != nullptr || IsAdmin<SnapshotSaveCommand>(invocation)) {
    CompleteAccess(invocation, "--endpoints or WATCHKV_ENDPOINTS");
  } else if (IsAdmin<MigrateCommand>(invocation)) {
    CompleteAccess(invocation, "--from");
  }
}

}  // namespace

absl::StatusOr<Invocation> ParseArguments(std::vector<std::string> arguments) {
  Invocation invocation;
  CLI::App app("A key-value database whose point is the watch.", "watchkv");
  Declare(app, invocation);
  if (const char* hold = std::getenv("WATCHKV_HOLD")) invocation.hold = hold;
  if (arguments.empty()) arguments = {"--help"};
  if (arguments.front() == kCompleteWord) {
    invocation.command = Help{Completions(OutlineOf(app), std::span(arguments).subspan(1))};
    return invocation;
  }
  try {
    Parse(app, arguments, invocation);
  } catch (const CLI::CallForHelp&) {
    invocation.command = Help{app.help()};
  } catch (const CLI::CallForVersion& version) {
    invocation.command = Help{version.what()};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(error.what(), "; see ", Chosen(app).second, " --help"));
  }
  return invocation;
}

}  // namespace watchkv::cli
