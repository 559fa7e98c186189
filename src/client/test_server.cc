#include "client/test_server.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace watchkv {
namespace {

void Require(bool ok, const std::string& what) {
  if (!ok) throw std::runtime_error("the test server failed: " + what);
}

std::string ReadFile(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

TestServer::TestServer() : reservation_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int on = 1;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Require(setsockopt(reservation_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
              bind(reservation_, generic, size) == 0 &&
              getsockname(reservation_, generic, &size) == 0,
          "no free port");
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));

  std::string folder = std::filesystem::temp_directory_path() / "watchkv-client-XXXXXX";
  Require(mkdtemp(folder.data()) != nullptr, "no temporary folder");
  folder_ = folder;
}

TestServer::~TestServer() {
  Kill();
  close(reservation_);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void TestServer::Start() {
  const char* chosen = std::getenv("WATCHKV_BINARY");
  const char* binary = chosen != nullptr ? chosen : WATCHKV_BINARY;
  const std::string data = folder_ / "data";
  const std::string log = folder_ / "log";
  const std::array<const char*, 7> argv{
      binary, "serve", "--data-dir", data.c_str(), "--listen-client-urls", url_.c_str(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  const int error =
      posix_spawn(&pid_, binary, &actions, nullptr, const_cast<char**>(argv.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  Require(error == 0, std::string("cannot run ") + binary);

  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (ReadFile(log).find("ready to serve client requests") == std::string::npos) {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
    Require(pid_ != 0 && std::chrono::steady_clock::now() < deadline, ReadFile(log));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void TestServer::Kill() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  const std::string log = ReadFile(folder_ / "log");
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << "it had ended:\n" << log;
  for (const char* report : {"Sanitizer: ", ": runtime error: "}) {
    EXPECT_EQ(log.find(report), log.npos) << log;
  }
}

void TestServer::Freeze() const {
  Require(pid_ != 0 && kill(pid_, SIGSTOP) == 0 && waitpid(pid_, nullptr, WUNTRACED) == pid_,
          "cannot freeze");
}

void TestServer::Thaw() const { Require(pid_ != 0 && kill(pid_, SIGCONT) == 0, "cannot thaw"); }

void TestServer::Wipe() const { std::filesystem::remove_all(folder_ / "data"); }

}  // namespace watchkv
