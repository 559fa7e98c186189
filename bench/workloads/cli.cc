// The watchkv command, beside etcdctl. Times include starting the process.
#include <absl/strings/str_cat.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "bench/steps.h"
#include "bench/text_tree.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

class Cli {
 public:
  explicit Cli(Trial& trial) : trial_(trial), folder_(trial.settings.scratch) {}

  bool etcd() const { return trial_.settings.program.kind == Program::kEtcd; }
  std::filesystem::path input() const { return folder_.path() / "input"; }
  std::filesystem::path output() const { return folder_.path() / "output"; }

  // With `reads_input`, that file is its stdin.
  void Run(const std::vector<std::string>& arguments, bool reads_input = false) {
    std::vector<std::string> command;
    if (reads_input) command = {"/bin/sh", "-c", R"(exec "$@" < "$0")", input()};
    const std::filesystem::path& server = trial_.settings.program.binary;
    command.insert(command.end(),
                   {etcd() ? server.parent_path() / "etcdctl" : server,
                    absl::StrCat("--endpoints=127.0.0.1:", trial_.server.address().port.number()),
                    etcd() ? "--command-timeout=60s" : "--timeout=60s"});
    command.insert(command.end(), arguments.begin(), arguments.end());
    if (Process(command, output()).Wait() != 0) Fail("{} failed: {:.300}", arguments[0], Printed());
  }

  std::string Printed() const {
    std::string text(std::filesystem::file_size(output()), '\0');
    std::ifstream(output()).read(text.data(), std::ssize(text));
    return text;
  }

  void Expect(std::string_view text) const {
    const std::string printed = Printed();
    if (printed.find(text) == printed.npos) Fail("printed {:.100} without {:.100}", printed, text);
  }

  // Has `check` look at each line that has `mark`, and returns how many they are.
  std::uint32_t CheckLines(
      std::string_view mark,
      const std::function<void(std::uint32_t, const std::string&)>& check) const {
    std::uint32_t count = 0;
    std::ifstream lines(output());
    for (std::string line; std::getline(lines, line);) {
      if (line.find(mark) != line.npos) check(count++, line);
    }
    return count;
  }

 private:
  Trial& trial_;
  ScratchFolder folder_;
};

Result MeasureCommands(const Settings& settings) {
  Trial trial(settings, settings.Scaled(10'000), 128);
  const TextTree tree(trial);
  Cli cli(trial);
  Result result = MeasureRepeated(trial, [&] {
    const std::uint32_t number = trial.dataset.RandomBelow(tree.size());
    cli.Run({"get", tree.Key(number)});
    cli.Expect(tree.Value(number));
  });
  const auto time = [&](std::string_view label, const std::vector<std::string>& arguments,
                        std::string_view expected, bool reads_input = false) {
    result.extras.push_back(
        TimeRepeated(settings, label, [&] { cli.Run(arguments, reads_input); }));
    cli.Expect(expected);
  };
  std::string large;
  Dataset(settings.seed, 1, 1 << 20).MakeValue({}, large);
  std::ofstream(cli.input()) << large;
  time("put of 16 B", {"put", "/one", "0123456789abcdef"}, "OK");
  time("put of 1 MiB", {"put", "/one"}, "OK", /*reads_input=*/true);
  time("get of 1 MiB", {"get", "/one"}, large);
  time("del", {"del", "/none"}, "0");
  time("lease grant", {"lease", "grant", cli.etcd() ? "3600" : "3600s"}, "");
  return result;
}

Result MeasureBulkCommands(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 128);
  const TextTree tree(trial);
  Cli cli(trial);
  const std::string root(TextTree::kRoot);
  const std::string below = cli.etcd() ? "--prefix" : "--tree";
  const auto check_json = std::bind_front(&TextTree::CheckJson, &tree);
  const auto check_name = [&](std::uint32_t number, const std::string& line) {
    const std::string key = tree.Key(number);
    if (!line.ends_with(key.substr(key.rfind('/') + 1))) Fail("listed {} for {}", line, key);
  };

  Result result = MeasureOnce(trial, tree.size(), [&] { cli.Run({"get", root, below}); });
  // etcdctl prints a key and its value on two lines.
  const std::uint32_t lines_each = cli.etcd() ? 2 : 1;
  const std::uint32_t lines = cli.CheckLines("", [&](std::uint32_t at, const std::string& line) {
    const std::string key = tree.Key(at / lines_each);
    const std::string value = tree.Value(at / lines_each);
    if (line != (!cli.etcd() ? absl::StrCat(key, " = ", value) : at % 2 == 0 ? key : value)) {
      Fail("printed {:.100} for {}", line, key);
    }
  });
  tree.CheckCount(lines / lines_each);

  std::vector<Extra> own;
  const auto time = [&](std::string_view label, const std::vector<std::string>& arguments) {
    return TimeOnce(fmt::format("{}, each", label), tree.size(), [&] { cli.Run(arguments); });
  };
  const std::string count = absl::StrCat(tree.size());
  if (!cli.etcd()) {
    own.push_back(time("tree", {"tree", root}));
    tree.CheckCount(cli.CheckLines("pod-", check_name));
    own.push_back(
        time("watch --json", {"watch", root, below, "--json", "--from=1", "--count", count}));
    tree.CheckCount(cli.CheckLines(R"("put")", check_json));
    own.push_back(time("export", {"export", root}));
    tree.CheckCount(cli.CheckLines("", check_json));
    std::filesystem::rename(cli.output(), cli.input());
  }
  result.extras = {time("del of the tree", {"del", root, below})};
  cli.Expect(count);
  if (cli.etcd()) return result;

  own.push_back(time("import", {"import", cli.input()}));
  cli.Expect("imported " + count);
  const std::string first = tree.Key(0);
  own.push_back(TimeRepeated(settings, "ls of up to 1,000",
                             [&] { cli.Run({"ls", first.substr(0, first.rfind('/'))}); }));
  if (cli.CheckLines("", check_name) != std::min(tree.size(), 1000U)) Fail("ls left keys out");
  result.extras.insert(result.extras.end(), own.begin(), own.end());
  return result;
}

}  // namespace

std::vector<Workload> CliWorkloads() {
  return {
      {.name = "cli",
       .description =
           "`watchkv get` or `etcdctl get` out of 10,000 keys, one process at a time, and\n"
           "then the median time of other commands. client/op leaves the process out.",
       .run_at_sizes = MeasureCommands,
       .etcd_too = true},
      {.name = "cli-bulk",
       .description =
           "The same for a tree of 1,000,000 keys with 256 B of text, printed to a file.\n"
           "An operation is a key.",
       .run_at_sizes = MeasureBulkCommands,
       .etcd_too = true},
  };
}

}  // namespace watchkv::bench
