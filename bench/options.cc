#include "bench/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <random>

namespace watchkv::bench {
namespace {

constexpr const char* kSummary =
    R"(Runs each workload against watchkv and etcd in turn, and prints a table.
What etcd lacks (latest, sync and observers) is shown against a baseline on watchkv instead.
Every run gets a new server with an empty folder under build/. Both sync each write before they
reply and keep their default settings, except that etcd's quota is raised to 8 GiB. Values do not
compress. Every reply and event is checked; a wrong one fails the workload, with exit status 1.
)";

constexpr std::string_view kWideGroup = "wide";

constexpr const char* kLegend = R"(Columns:
  CPU/op      The server's user and system time, over all its threads, per operation.
  memory      The server's peak resident set, mapped files included.
  client/op   The load generator's own CPU per operation. It shares the cores with the server.
  ratio       How many times better the first row is; below 1, the second is better.
              With sizes, it sets `small` against etcd.
  growth      How many times better `small` is than `large`, which is ten times its size.

Examples:
  scripts/bench
  scripts/bench wide
  scripts/bench --only watchkv --duration 20 put get
  scripts/bench --duration 1 --scale 0.05)";

// CLI::Range lets NaN through.
std::function<std::string(const std::string&)> Between(double low, double high) {
  return [=](const std::string& text) -> std::string {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= low && value <= high ? "" : fmt::format("must be from {} to {}", low, high);
  };
}

std::string DescribeWorkloads(std::string_view heading, const std::vector<Workload>& workloads) {
  std::string text = fmt::format("{} (sizes at scale 1):\n", heading);
  for (const Workload& workload : workloads) {
    std::string_view label = workload.name;
    for (const std::string& line : CLI::detail::split(std::string(workload.description), '\n')) {
      text += fmt::format("  {:<12}{}\n", std::exchange(label, ""), line);
    }
  }
  return text + "\n";
}

bool IsAmong(const std::vector<Workload>& workloads, std::string_view name) {
  return std::ranges::find(workloads, name, &Workload::name) != workloads.end();
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  const std::vector<Workload> usual = UsualWorkloads();
  const std::vector<Workload> wide = WideWorkloads();
  const std::vector<Workload> all = Join({usual, wide, LongWorkloads()});
  std::vector<std::string> known = {std::string(kWideGroup)};
  for (const Workload& workload : all) known.emplace_back(workload.name);

  const auto binaries = std::filesystem::canonical("/proc/self/exe").parent_path();
  const auto build = binaries.parent_path();
  std::string watchkv = binaries / "watchkv";
  std::string etcd = build / "deps/etcd/usr/bin/etcd";
  std::vector<std::string> chosen;
  std::string only;
  double seconds = 5;
  double scale = 1;
  std::uint64_t seed = std::random_device()();

  CLI::App app(kSummary, "scripts/bench");
  app.footer(DescribeWorkloads("Usual workloads", usual) +
             DescribeWorkloads("Wide workloads, which get a fifth of the duration", wide) +
             DescribeWorkloads("Long workloads, which run only by name", LongWorkloads()) +
             kLegend);
  app.add_option("WORKLOAD", chosen,
                 "Those to run, or `wide` for all of those; the usual by default")
      ->check(CLI::IsMember(known).description(""));
  app.add_option("--duration", seconds, "Seconds to measure, after warming up for a fifth of that")
      ->check(Between(0.1, 3600))
      ->capture_default_str();
  app.add_option("--scale", scale, "Multiplies the numbers of keys, revisions and watchers")
      ->check(Between(0.001, 100))
      ->capture_default_str();
  app.add_option("--seed", seed, "Decides keys and values; fresh by default, and printed");
  app.add_option("--only", only, "Run one server")->check(CLI::IsMember({"watchkv", "etcd"}));
  app.add_option("--watchkv", watchkv, "Another watchkv binary")->check(CLI::ExistingFile);
  app.add_option("--etcd", etcd, "Another etcd binary")->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);

  Options options;
  const auto choose = [&](const std::vector<Workload>& workloads) {
    for (const Workload& workload : workloads) {
      if (only == "etcd" && !workload.RunsOnEtcd()) continue;
      options.workloads.push_back({workload, IsAmong(wide, workload.name)});
    }
  };
  if (chosen.empty()) choose(usual);
  for (const std::string& name : chosen) {
    if (name == kWideGroup) {
      choose(wide);
      continue;
    }
    const Workload& workload = *std::ranges::find(all, name, &Workload::name);
    if (only == "etcd" && !workload.RunsOnEtcd()) {
      return app.exit(CLI::ValidationError(name, "runs only on watchkv, so drop --only etcd"));
    }
    choose({workload});
  }
  const auto duration = std::chrono::round<Clock::duration>(std::chrono::duration<double>(seconds));
  for (const Program& program :
       {Program{Program::kWatchkv, watchkv}, Program{Program::kEtcd, etcd}}) {
    if (!only.empty() && only != program.name()) continue;
    options.servers.push_back(
        {.program = program, .scratch = build, .duration = duration, .seed = seed, .scale = scale});
  }
  return options;
}

}  // namespace watchkv::bench
