// All flags are declared here, because each file that includes CLI11 is slow to compile.
#include "cli/flags.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <limits>

#include "cli/help.h"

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

CLI::Option* AddDuration(CLI::App& app, const std::string& name, std::chrono::milliseconds& target,
                         const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    absl::Duration duration;
    if (!absl::ParseDuration(text, &duration) || duration < absl::Milliseconds(1) ||
        duration > absl::Hours(24 * 365)) {
      throw CLI::ValidationError(name, "expected a duration such as 200ms, 5s or 10m, got " + text);
    }
    target = absl::ToChronoMilliseconds(duration);
  };
  return app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(absl::FromChrono(target)));
}

// CLI11's own integers read "010" as eight, and clamp what overflows.
template <typename Integer, typename Target>
CLI::Option* AddNumber(CLI::App& app, const std::string& name, Target& target, Integer least,
                       const std::string& help) {
  const auto parse = [name, least, &target](const std::string& text) {
    Integer number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least) {
      throw CLI::ValidationError(name,
                                 absl::StrCat("expected a number from ", least, " to ",
                                              std::numeric_limits<Integer>::max(), ", got ", text));
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("N");
}

// Sets `target` to `value` if the flag is given.
template <typename T>
CLI::Option* AddChoice(CLI::App& app, const std::string& name, T& target, T value,
                       const std::string& help) {
  return app.add_flag_callback(name, [&target, value] { target = value; }, help);
}

void AddClientFlags(CLI::App& app, Invocation& invocation) {
  app.add_option("--endpoints", invocation.endpoints, "The servers, or set WATCHKV_ENDPOINTS")
      ->type_name("URL[,URL]")
      ->capture_default_str();
  AddDuration(app, "--timeout", invocation.timeout, "How long to wait for an answer");
  app.add_flag("--json", invocation.json, "Print a JSON object per line");
}

void Declare(CLI::App& app, server::Config& config) {
  const auto add_urls = [&](const char* name, std::vector<std::string>& urls, const char* help) {
    return app.add_option(name, urls, help)->delimiter(',')->type_name("URL[,URL]");
  };
  app.add_option("--name", config.name, "This member's name")->capture_default_str();
  app.add_option("--data-dir", config.data_dir, "The data folder (default: NAME.watchkv)");
  add_urls("--listen-client-urls", config.listen_client_urls, "Where to listen for clients")
      ->default_str(config.listen_client_urls.front());
  add_urls("--advertise-client-urls", config.advertise_client_urls,
           "Where clients reach this member (default: where it listens)");
  add_urls("--listen-peer-urls", config.listen_peer_urls, "This member's address for its peers");
  AddDuration(app, "--watch-progress-notify-interval", config.watch_progress_notify_interval,
              "How often an idle etcd watch hears of the revision, if it asked to");
  app.add_option("--cache-bytes", config.cache_bytes, "Memory for current values")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("SIZE")
      ->default_str(absl::StrCat(config.cache_bytes >> 20, "MiB"));
  AddNumber(app, "--network-threads", config.network_threads, 0,
            "Threads that serve connections (default: one per two cores)")
      ->check(CLI::Range(0, 256));
}

void Declare(CLI::App& app, PutCommand& command) {
  app.add_option("KEY", command.key, "The key to set")->required();
  app.add_option_function<std::string>(
      "VALUE", [&command](const std::string& value) { command.value = value; },
      "Its value (default: all of stdin)");
  AddNumber(app, "--if-rev", command.if_revision, Revision{0},
            "Only if the key last changed at revision N; 0: only if it does not exist");
}

void Declare(CLI::App& app, GetCommand& command) {
  app.add_option("KEY", command.key, "The key to read")->required();
  app.add_flag("--tree", command.tree, "Also every key below it, all at one revision");
  AddNumber(app, "--rev", command.revision, Revision{0}, "As it was at revision N");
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
      ->type_name("MODE")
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

template <typename Command>
void AddCommand(CLI::App& app, Invocation& invocation, const char* name, const char* summary,
                const char* examples) {
  auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, summary)->footer(examples);
  Declare(subcommand, *command);
  if (!std::is_same_v<Command, server::Config>) AddClientFlags(subcommand, invocation);
  subcommand.callback([command, &invocation] { invocation.command = *command; });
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

void Declare(CLI::App& app, Invocation& to) {
  app.formatter(std::make_shared<HelpFormatter>());
  app.require_subcommand(0, 1);
  app.set_version_flag("--version", "watchkv " WATCHKV_VERSION);
  AddClientFlags(app, to);
  AddCommand<server::Config>(app, to, "serve", "Run a server", kServeExamples);
  AddCommand<PutCommand>(app, to, "put", "Set a key", kPutExamples);
  AddCommand<GetCommand>(app, to, "get", "Read a key or a tree", kGetExamples);
  AddCommand<DelCommand>(app, to, "del", "Delete a key or a tree", kDelExamples);
  AddCommand<WatchCommand>(app, to, "watch", "Follow changes, and run a command for each",
                           kWatchExamples);
  AddObserverCommands(app, to);
  AddCommand<LsCommand>(app, to, "ls", "List one level of a tree", kLsExamples);
  AddCommand<TreeCommand>(app, to, "tree", "Draw a whole tree", kTreeExamples);
  AddCommand<CompactCommand>(app, to, "compact", "Forget old history", kCompactExamples);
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

void CheckMode(const WatchOptions& options) {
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
  if (auto* command = std::get_if<ClientCommand>(&invocation.command)) {
    Complete(*command, std::move(program));
  }
}

}  // namespace

absl::StatusOr<Invocation> ParseArguments(std::vector<std::string> arguments) {
  Invocation invocation;
  CLI::App app("A key-value database whose point is the watch.", "watchkv");
  Declare(app, invocation);
  if (const char* endpoints = std::getenv("WATCHKV_ENDPOINTS"); endpoints && *endpoints != '\0') {
    invocation.endpoints = endpoints;
  }
  if (const char* hold = std::getenv("WATCHKV_HOLD")) invocation.hold = hold;
  if (arguments.empty()) arguments = {"--help"};
  try {
    Parse(app, arguments, invocation);
  } catch (const CLI::CallForHelp&) {
    invocation.command = Help{app.help()};
  } catch (const CLI::CallForVersion& version) {
    invocation.command = Help{absl::StrCat(version.what(), "\n")};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(error.what(), "; see ", Chosen(app).second, " --help"));
  }
  return invocation;
}

}  // namespace watchkv::cli
