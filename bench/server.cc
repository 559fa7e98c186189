#include "bench/server.h"

#include <fcntl.h>

#include <cstdio>
#include <deque>
#include <exception>
#include <fstream>
#include <thread>
#include <vector>

namespace watchkv::bench {
namespace {

std::string Url(const Port& port, bool tls = false) {
  return fmt::format("{}://127.0.0.1:{}", tls ? "https" : "http", port.number());
}

}  // namespace

std::string Program::Version(const std::filesystem::path& scratch) const {
  const ScratchFolder folder(scratch);
  const int status = Process({binary, "--version"}, folder.path() / "output").Wait();
  std::string line;
  std::getline(std::ifstream(folder.path() / "output"), line);
  if (status != 0) Fail("cannot run {} --version: {}", name(), line);
  return line;
}

Server::Server(Program program, Deployment deployment, const std::filesystem::path& scratch)
    : program_(std::move(program)), flags_(std::move(deployment.flags)), folder_(scratch) {
  if (deployment.secure) certificate_.emplace(folder_.path());
  while (members_.size() < deployment.members) {
    members_.push_back(std::make_unique<Member>());
    members_.back()->name = fmt::format("bench{}", members_.size());
  }
  try {
    Start();
  } catch (const std::exception&) {
    PrintLogTails();
    throw;
  }
}

Server::~Server() {
  if (std::uncaught_exceptions() > 0) PrintLogTails();
}

std::vector<std::string> Server::CommandFor(const Member& member) const {
  std::vector<std::string> command{program_.binary};
  if (program_.kind == Program::kWatchkv) {
    command.emplace_back("serve");
  } else {
    // At its default of 2 GiB etcd would refuse the writes of a longer run.
    command.push_back(fmt::format("--quota-backend-bytes={}", std::int64_t{8} << 30));
  }
  std::string cluster;
  for (const auto& each : members_) {
    cluster += fmt::format("{}{}={}", cluster.empty() ? "" : ",", each->name, Url(each->peer_port));
  }
  const std::string client_url = Url(member.client_port, certificate_.has_value());
  command.insert(
      command.end(),
      {"--name=" + member.name, "--data-dir=" + (folder_.path() / member.name).string(),
       "--listen-client-urls=" + client_url, "--advertise-client-urls=" + client_url,
       "--listen-peer-urls=" + Url(member.peer_port),
       "--initial-advertise-peer-urls=" + Url(member.peer_port), "--initial-cluster=" + cluster});
  command.insert(command.end(), flags_.begin(), flags_.end());
  if (certificate_) {
    command.push_back("--cert-file=" + certificate_->cert_file());
    command.push_back("--key-file=" + certificate_->key_file());
  }
  return command;
}

void Server::Start() {
  for (const auto& member : members_) {
    if (member->process && !member->process->Ended()) continue;
    member->process.emplace(CommandFor(*member), LogOf(*member));
  }
  const auto deadline = Clock::now() + std::chrono::minutes(5);
  for (const auto& member : members_) {
    while (member->client_port.Connect().get() < 0) {
      FailIfInterrupted();
      if (member->process->Ended()) Fail("the server ended before it listened");
      if (Clock::now() > deadline) Fail("the server did not listen within five minutes");
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

Address Server::address(std::size_t member) const {
  return {members_[member]->client_port, certificate_ ? &*certificate_ : nullptr, token_};
}

double Server::CpuSeconds() const {
  double seconds = 0;
  for (const auto& member : members_) seconds += member->process->CpuSeconds();
  return seconds;
}

double Server::PeakResidentBytes() const {
  double bytes = 0;
  for (const auto& member : members_) bytes += member->process->PeakResidentBytes();
  return bytes;
}

double Server::DiskBytes() const {
  double bytes = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder_.path())) {
    std::error_code gone_or_a_folder;
    const std::uintmax_t size = file.file_size(gone_or_a_folder);
    if (!gone_or_a_folder) bytes += static_cast<double>(size);
  }
  return bytes;
}

void Server::EvictFiles() const {
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder_.path())) {
    const Descriptor opened(open(file.path().c_str(), O_RDONLY | O_CLOEXEC));
    posix_fadvise(opened.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

std::filesystem::path Server::LogOf(const Member& member) const {
  return folder_.path() / (member.name + ".log");
}

void Server::PrintLogTails() const {
  if (StopSignal() != 0) return;
  for (const auto& member : members_) {
    std::ifstream log(LogOf(*member));
    std::deque<std::string> tail;
    for (std::string line; std::getline(log, line);) {
      tail.push_back(line);
      if (tail.size() > 5) tail.pop_front();
    }
    for (const std::string& line : tail) {
      std::fprintf(stderr, "%s log of %s: %.300s\n", program_.name(), member->name.c_str(),
                   line.c_str());
    }
  }
}

}  // namespace watchkv::bench
