#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bench/process.h"
#include "bench/system.h"

namespace watchkv::bench {

struct Program {
  enum Kind { kWatchkv, kEtcd };

  const char* name() const { return kind == kEtcd ? "etcd" : "watchkv"; }
  // The first line that its --version prints.
  std::string Version(const std::filesystem::path& scratch) const;

  Kind kind;
  std::filesystem::path binary;
};

// A server with a new data folder and free loopback ports. If a failure destroys it, it prints the
// end of its log.
class Server {
 public:
  // Returns once the port accepts connections.
  Server(Program program, const std::filesystem::path& scratch);
  ~Server();

  // Starts it again on the same data, after process().Stop().
  void Start();

  const Port& port() const { return client_port_; }
  Process& process() { return *process_; }

 private:
  void PrintLogTail() const;

  Program program_;
  ScratchFolder folder_;
  Port client_port_;
  Port peer_port_;
  std::optional<Process> process_;
};

}  // namespace watchkv::bench
