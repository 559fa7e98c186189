#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace watchkv {

// A real `watchkv serve` for tests, not yet started. Every start uses the same free port and
// data folder. Throws if the system refuses a step.
class TestServer {
 public:
  TestServer();
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer();

  // Returns once it serves.
  void Start();
  void Kill();
  // Its sockets stay open, and nothing answers on them until Thaw.
  void Freeze() const;
  void Thaw() const;
  void Wipe() const;

  const std::string& url() const { return url_; }

 private:
  // Bound but not listening, it keeps the port from other programs while the server is down.
  int reservation_ = -1;
  std::string url_;
  std::filesystem::path folder_;
  pid_t pid_ = 0;
};

}  // namespace watchkv
