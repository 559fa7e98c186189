#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/serve.h"

namespace watchkv::cli {
namespace {

void AddDuration(CLI::App& app, const std::string& name, std::chrono::milliseconds& target,
                 const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    absl::Duration duration;
    if (!absl::ParseDuration(text, &duration) || duration < absl::Milliseconds(1) ||
        duration > absl::Hours(24 * 365)) {
      throw CLI::ValidationError(name, "expected a duration such as 200ms, 5s or 10m, got " + text);
    }
    target = absl::ToChronoMilliseconds(duration);
  };
  app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(absl::FromChrono(target)));
}

void AddServe(CLI::App& app, server::Config& config) {
  CLI::App& serve = *app.add_subcommand("serve", "Run a server");
  const auto add_urls = [&](const char* name, std::vector<std::string>& urls, const char* help) {
    serve.add_option(name, urls, help)->delimiter(',')->type_name("URL[,URL]");
  };
  serve.add_option("--name", config.name, "This member's name")->capture_default_str();
  serve.add_option("--data-dir", config.data_dir, "The data folder (default: NAME.watchkv)");
  add_urls("--listen-client-urls", config.listen_client_urls, "Where to listen for clients");
  add_urls("--advertise-client-urls", config.advertise_client_urls, "Where clients reach us");
  add_urls("--listen-peer-urls", config.listen_peer_urls, "This member's peer address");
  AddDuration(serve, "--watch-progress-notify-interval", config.watch_progress_notify_interval,
              "How often an idle etcd watch hears of the revision, if it asked to");
  serve.add_option("--cache-bytes", config.cache_bytes, "Memory for values, such as 256MiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true));
}

}  // namespace
}  // namespace watchkv::cli

int main(int argc, char** argv) try {
  CLI::App app("A key-value database whose point is the watch.", "watchkv");
  app.require_subcommand(1);
  watchkv::server::Config config;
  watchkv::cli::AddServe(app, config);
  CLI11_PARSE(app, argc, argv);
  const absl::Status status = watchkv::cli::RunServe(config);
  if (!status.ok()) std::cerr << "watchkv: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "watchkv: " << error.what() << '\n';
  return 1;
}
