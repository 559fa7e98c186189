#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <google/protobuf/message_lite.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>

#include "client/timing.h"
#include "watchkv/credentials.h"

namespace watchkv::inline client {

using Message = google::protobuf::MessageLite;

// A user's token, which is good on every member. Safe to share between threads.
class Login {
 public:
  // Makes one call with no token.
  using Ask = absl::FunctionRef<absl::Status(const char* method, const Message&, Message& reply)>;
  // Counts the logins, so that many calls refused for one old token cause only one more.
  using Round = std::uint64_t;

  static absl::Status Check(const LoginOptions& options);

  explicit Login(LoginOptions options) : options_(std::move(options)) {}

  bool has_user() const { return !options_.user.empty(); }

  // Logs in unless that is done. kUnauthenticated if the server refuses the password; any other
  // failure is the call's. A server whose authentication is off needs no token, and gives none.
  absl::StatusOr<Round> Ensure(Ask ask, Deadline deadline, const std::stop_token& stop = {});
  // The server has refused that round's token.
  void Expire(Round round);

  // Printable ASCII. Empty if there is none.
  std::string token() const;

 private:
  absl::StatusOr<std::string> Authenticate(Ask ask) const;

  const LoginOptions options_;

  mutable std::mutex mutex_;
  std::condition_variable_any asked_;
  bool asking_ = false;
  bool good_ = false;
  Round round_ = 0;
  std::string token_;
};

// For a request that the server has refused for want of a user.
absl::Status LoginNeeded();

}  // namespace watchkv::inline client
