#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/channel.h"
#include "bench/process.h"
#include "bench/system.h"
#include "bench/tls.h"

namespace watchkv::bench {

struct Program {
  enum Kind { kWatchkv, kEtcd };

  const char* name() const { return kind == kEtcd ? "etcd" : "watchkv"; }
  // The first line that its --version prints.
  std::string Version(const std::filesystem::path& scratch) const;

  Kind kind;
  std::filesystem::path binary;
};

struct Deployment {
  std::size_t members = 1;
  // Clients use TLS, and log in.
  bool secure = false;
  // Beyond those that every server gets.
  std::vector<std::string> flags;
};

// A lone server or a cluster, with new data folders and free loopback ports. If a failure destroys
// it, it prints the end of each log.
class Server {
 public:
  // Returns once the ports accept connections.
  Server(Program program, Deployment deployment, const std::filesystem::path& scratch);
  ~Server();

  // Starts those members again, on the same data, whose processes have ended.
  void Start();

  std::size_t members() const { return members_.size(); }
  // Swaps its number with member 0's.
  void PutFirst(std::size_t member) { members_[0].swap(members_[member]); }
  Address address(std::size_t member = 0) const;
  Process& process() { return *members_[0]->process; }
  // For the connections that are made from now on.
  void set_token(std::string token) { token_ = std::move(token); }

  // Of all members together.
  double CpuSeconds() const;
  double PeakResidentBytes() const;
  double DiskBytes() const;
  // Drops their files from the page cache.
  void EvictFiles() const;

 private:
  struct Member {
    std::string name;
    Port client_port;
    Port peer_port;
    std::optional<Process> process;
  };

  std::vector<std::string> CommandFor(const Member& member) const;
  std::filesystem::path LogOf(const Member& member) const;
  void PrintLogTails() const;

  Program program_;
  std::vector<std::string> flags_;
  ScratchFolder folder_;
  std::optional<Certificate> certificate_;
  std::string token_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace watchkv::bench
