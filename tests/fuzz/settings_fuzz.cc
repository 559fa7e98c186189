// The server's flags, variables and configuration file, and the value of each.
// Input: which of the three | a word or variable on each line, or the file
// Needs: config
#include "config/sources.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

Result<config::Settings> ReadSettings(std::string_view input) {
  const unsigned char source = TakeByte(input);
  if (source == 'Y') return config::ReadFile(FileWith(input));
  config::List lines;
  while (!input.empty()) lines.emplace_back(TakeUntil(input, '\n'));
  config::List warnings;
  return source == 'E' ? config::ReadEnvironment(lines, warnings) : config::ReadArguments(lines);
}

bool RunSettings(std::string_view input) {
  const Result<config::Settings> settings = ReadSettings(input);
  if (!settings.ok()) return false;
  config::Draft draft;
  for (const config::Setting& setting : *settings) {
    const config::Type& type = setting.flag->type;
    const Result<config::Value> value = config::Parse(type, setting.text);
    if (!value.ok()) return false;
    if (const auto* number = std::get_if<std::int64_t>(&*value)) {
      WATCHKV_CHECK(type.kind == config::Type::kNumber
                        ? *number >= type.least && *number <= type.most
                        : *number >= 0);
    }
    if (setting.flag->store) setting.flag->store(draft, *value);
  }
  return !settings->empty();
}

const Target kSettingsTarget("settings", RunSettings, [] {
  Seeds seeds{"A--max-txn-ops\n0x1_0\n-cache-bytes=64MiB\n--watch-progress-notify-interval=1m5s",
              "EETCD_LISTEN_CLIENT_URLS=http://[::1]:1, unix://a\nETCD_LOG_LEVEL=warn",
              "Yquota-backend-bytes: 8e9\nlog-outputs: [stderr]\nsocket-options:\n"
              "  reuse-port: yes\nfeature-gates: StopGRPCServiceOnDefrag=true\n"};
  for (const config::Flag& flag : config::AllFlags()) {
    if (flag.store && config::Parse(flag.type, "1").ok()) {
      seeds.push_back("A--" + std::string(flag.name) + "=1");
    }
  }
  return seeds;
});

}  // namespace
}  // namespace watchkv::fuzz
