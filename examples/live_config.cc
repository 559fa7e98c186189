// Keeps the settings under /config in memory, and prints them whenever they change.
// Usage: example_live_config URL
#include <unistd.h>

#include <iostream>

#include "must.h"
#include "watchkv/mirror.h"

namespace {

// Settings that were written in one transaction are never seen apart.
void Apply(const watchkv::MirrorView& config, const std::vector<std::string>& /*changed*/) {
  std::cout << "revision " << config.revision << ':';
  for (const auto& [key, kv] : config.keys) {
    std::cout << ' ' << Printable(key) << '=' << Printable(kv.value);
  }
  std::cout << '\n' << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) Fail("usage: example_live_config URL");
  const watchkv::Client client = Must(watchkv::Client::Create({.endpoints = {argv[1]}}));
  const watchkv::Mirror config = Must(
      watchkv::Mirror::Create(client, watchkv::Selector::Tree("/config"), {.on_change = Apply}));

  // Any thread may read a setting, with no call to the server.
  const auto port = Must(config.Get("/config/port"));
  std::cerr << "starting on port " + (port ? Printable(port->value) : "8080") + '\n';
  pause();
}
