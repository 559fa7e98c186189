#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

namespace watchkv::server {

struct Config {
  std::string name = "default";
  // Empty means NAME.watchkv in the working folder.
  std::string data_dir;
  // Port 0 takes a free port; the line "ready to serve client requests" names it.
  std::vector<std::string> listen_client_urls{"http://localhost:2379"};
  // Empty means the URLs listened on.
  std::vector<std::string> advertise_client_urls;
  // A new data folder records the first as this member's address. No peer port is opened.
  std::vector<std::string> listen_peer_urls;
  // How often an idle etcd watch that set progress_notify hears of the revision.
  std::chrono::milliseconds watch_progress_notify_interval = std::chrono::minutes(10);
  // Memory for current values; the rest are read from disk.
  std::size_t cache_bytes = std::size_t{256} << 20;
  // Zero means one for every two cores.
  unsigned network_threads = 0;
};

}  // namespace watchkv::server
