#include "cli/data_flags.h"

namespace watchkv::cli {
namespace {

constexpr char kExportExamples[] = R"(Examples:
  watchkv export /app > app.jsonl
  watchkv export --rev 7 | gzip > all.jsonl.gz)";

constexpr char kImportExamples[] = R"(Each line is an object such as {"key":"/a","value":"1"}.
All lines are checked before any is written. Keys that exist are overwritten.

Examples:
  watchkv import app.jsonl
  watchkv export /app | watchkv import --endpoints other:2379)";

constexpr char kSnapshotExamples[] = R"(Examples:
  watchkv snapshot save monday.backup
  watchkv snapshot status monday.backup
  watchkv snapshot restore monday.backup --data-dir restored.watchkv)";

constexpr char kSaveExamples[] = R"(Examples:
  watchkv snapshot save monday.backup --endpoints db:2379)";

constexpr char kStatusExamples[] = R"(Examples:
  watchkv snapshot status monday.backup --json)";

constexpr char kRestoreExamples[] =
    R"(By default the revision jumps ahead and history counts as compacted, so old watchers reload.

Examples:
  watchkv snapshot restore monday.backup --data-dir restored.watchkv
  watchkv snapshot restore monday.backup --data-dir exact.watchkv --bump-revision 0)";

constexpr char kCheckExamples[] =
    R"(Stop the server first. Nothing in the folder is changed. Exits with 1 if it is damaged.

Examples:
  watchkv check /var/lib/watchkv)";

constexpr char kMigrateExamples[] =
    R"(It follows etcd until SIGINT or SIGTERM, then catches up, verifies the copy and exits.
Stop etcd's writers first. A second signal abandons the copy.

Examples:
  watchkv migrate --from http://127.0.0.1:2379 --data-dir /var/lib/watchkv
  watchkv migrate --from https://etcd:2379 --cacert ca.crt --data-dir copy.watchkv --once)";

std::string NotEmpty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

std::string NotStdout(const std::string& text) {
  return text == "-" ? "a backup cannot go to standard output; name a file" : "";
}

CLI::Option* AddPath(CLI::App& app, const char* name, std::string& path, const char* kind,
                     const char* help) {
  return app.add_option(name, path, help)->type_name(kind)->check(NotEmpty);
}

void DeclareDestination(CLI::App& app, admin::Destination& destination) {
  AddPath(app, "--data-dir", destination.data_dir, "DIR", "The data folder to make: new or empty")
      ->required();
}

void Declare(CLI::App& app, ExportCommand& command, Invocation& invocation) {
  AddPath(app, "PATH", command.path, "PATH", "The tree to export (default: every key)");
  AddNumber(app, "--rev", command.revision, Revision{0}, "As it was at revision N");
  AddClientFlags(app, invocation);
}

void Declare(CLI::App& app, ImportCommand& command, Invocation& invocation) {
  AddPath(app, "FILE", command.file, "FILE", "JSON Lines, as export writes (default: stdin)");
  AddNumber(app, "--max-txn-ops", command.max_txn_ops, 1, "The server's limit of that name")
      ->default_str(std::to_string(command.max_txn_ops));
  AddNumber(app, "--max-request-bytes", command.max_request_bytes, 1,
            "The server's limit of that name")
      ->default_str(std::to_string(command.max_request_bytes));
  AddClientFlags(app, invocation);
}

void Declare(CLI::App& app, SnapshotSaveCommand& command, Invocation& invocation) {
  AddPath(app, "FILE", command.file, "FILE", "Where to save the backup")
      ->required()
      ->check(NotStdout);
  AddClientFlags(app, invocation);
}

void Declare(CLI::App& app, SnapshotStatusCommand& command, Invocation& invocation) {
  AddPath(app, "FILE", command.file, "FILE", "The backup")->required();
  AddJsonFlag(app, invocation);
}

void Declare(CLI::App& app, SnapshotRestoreCommand& command, Invocation& invocation) {
  AddPath(app, "FILE", command.file, "FILE", "The backup")->required();
  DeclareDestination(app, command.destination);
  admin::Destination& member = command.destination;
  app.add_option("--name", member.name, "The member's name in --initial-cluster")
      ->type_name("NAME");
  app.add_option("--initial-cluster", member.initial_cluster,
                 "The members of a new cluster, each restored from this backup")
      ->type_name("NAME=URL,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--initial-cluster-token", member.initial_cluster_token,
                 "Tells that cluster from others")
      ->type_name("TEXT");
  app.add_option("--initial-advertise-peer-urls", member.initial_advertise_peer_urls,
                 "Where other members reach this one")
      ->type_name("URL,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddNumber(app, "--bump-revision", command.bump, Revision{0},
            "How far the revision jumps; 0 keeps it, and the history")
      ->default_str("past the old store");
  AddJsonFlag(app, invocation);
}

void Declare(CLI::App& app, CheckCommand& command, Invocation& invocation) {
  AddPath(app, "DIR", command.data_dir, "DIR", "The data folder")->required();
  AddJsonFlag(app, invocation);
}

void Declare(CLI::App& app, MigrateCommand& command, Invocation& invocation) {
  AddText(app, "--from", invocation.access.endpoints, "URL[,URL]",
          "The etcd to copy: one member, or several")
      ->required();
  DeclareDestination(app, command.destination);
  app.add_flag("--once", command.once, "Finish as soon as the copy has caught up");
  app.add_flag("--drop-auth", command.options.drop_auth,
               "Leave out etcd's users and roles, so that anyone may use the copy");
  AddCredentialFlags(app, invocation.access);
  AddDuration(app, "--timeout", invocation.client.timeout, "How long to wait for a connection");
  AddDuration(app, "--reconnect-timeout", command.options.reconnect_timeout,
              "How long etcd may be away, once it has answered");
  AddJsonFlag(app, invocation);
}

template <typename Command>
void Add(CLI::App& app, Invocation& invocation, const char* name, const char* summary,
         const char* examples) {
  auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, summary)->footer(examples);
  Declare(subcommand, *command, invocation);
  subcommand.callback([command, &invocation] { invocation.command = *command; });
}

}  // namespace

void AddDataCommands(CLI::App& app, Invocation& to) {
  Add<ExportCommand>(app, to, "export", "Write a tree as JSON Lines", kExportExamples);
  Add<ImportCommand>(app, to, "import", "Put the keys of an export", kImportExamples);
  CLI::App& snapshot = *app.add_subcommand("snapshot", "Back up and restore a whole store");
  snapshot.require_subcommand(0, 1);
  AddClientFlags(snapshot, to);
  Add<SnapshotSaveCommand>(snapshot, to, "save", "Back up a running server", kSaveExamples);
  Add<SnapshotStatusCommand>(snapshot, to, "status", "Check a backup, and say what it holds",
                             kStatusExamples);
  Add<SnapshotRestoreCommand>(snapshot, to, "restore", "Make a new data folder from a backup",
                              kRestoreExamples);
  snapshot.footer(kSnapshotExamples);
  Add<CheckCommand>(app, to, "check", "Verify a stopped server's data folder", kCheckExamples);
  Add<MigrateCommand>(app, to, "migrate", "Copy a live etcd into a new data folder",
                      kMigrateExamples);
}

}  // namespace watchkv::cli
