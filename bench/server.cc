#include "bench/server.h"

#include <cstdio>
#include <deque>
#include <exception>
#include <fstream>
#include <thread>
#include <vector>

namespace watchkv::bench {
namespace {

std::string Url(const Port& port) { return fmt::format("http://127.0.0.1:{}", port.number()); }

}  // namespace

std::string Program::Version(const std::filesystem::path& scratch) const {
  const ScratchFolder folder(scratch);
  const int status = Process({binary, "--version"}, folder.path() / "output").Wait();
  std::string line;
  std::getline(std::ifstream(folder.path() / "output"), line);
  if (status != 0) Fail("cannot run {} --version: {}", name(), line);
  return line;
}

Server::Server(Program program, const std::filesystem::path& scratch)
    : program_(std::move(program)), folder_(scratch) {
  try {
    Start();
  } catch (const std::exception&) {
    PrintLogTail();
    throw;
  }
}

Server::~Server() {
  if (std::uncaught_exceptions() > 0) PrintLogTail();
}

void Server::Start() {
  std::vector<std::string> command{program_.binary};
  if (program_.kind == Program::kWatchkv) {
    command.emplace_back("serve");
  } else {
    command.push_back("--initial-advertise-peer-urls=" + Url(peer_port_));
    command.push_back("--initial-cluster=bench=" + Url(peer_port_));
    // At its default of 2 GiB etcd would refuse the writes of a longer run.
    command.push_back(fmt::format("--quota-backend-bytes={}", std::int64_t{8} << 30));
  }
  command.emplace_back("--name=bench");
  command.push_back("--data-dir=" + (folder_.path() / "data").string());
  command.push_back("--listen-client-urls=" + Url(client_port_));
  command.push_back("--advertise-client-urls=" + Url(client_port_));
  command.push_back("--listen-peer-urls=" + Url(peer_port_));
  process_.emplace(std::move(command), folder_.path() / "log");

  const auto deadline = Clock::now() + std::chrono::minutes(5);
  while (client_port_.Connect().get() < 0) {
    FailIfInterrupted();
    if (process_->Ended()) Fail("the server ended before it listened");
    if (Clock::now() > deadline) Fail("the server did not listen within five minutes");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Server::PrintLogTail() const {
  if (StopSignal() != 0) return;
  std::ifstream log(folder_.path() / "log");
  std::deque<std::string> tail;
  for (std::string line; std::getline(log, line);) {
    tail.push_back(line);
    if (tail.size() > 5) tail.pop_front();
  }
  for (const std::string& line : tail) {
    std::fprintf(stderr, "%s log: %.300s\n", program_.name(), line.c_str());
  }
}

}  // namespace watchkv::bench
