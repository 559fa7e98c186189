#include "client/login.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/methods.h"
#include "client/verdict.h"
#include "client/wire.h"
#include "etcd/auth.pb.h"

namespace watchkv::inline client {

absl::Status Login::Check(const LoginOptions& options) {
  if (options.user.empty() && !options.password.empty()) {
    return absl::InvalidArgumentError("a password needs a user");
  }
  if (EncodeText(options.user) != options.user ||
      EncodeText(options.password) != options.password) {
    return absl::InvalidArgumentError("a user's name and password must be UTF-8");
  }
  return absl::OkStatus();
}

absl::StatusOr<Login::Round> Login::Ensure(Ask ask, Deadline deadline,
                                           const std::stop_token& stop) {
  if (!has_user()) return Round{0};
  std::unique_lock lock(mutex_);
  // One thread asks for all: each login costs the server a slow hash.
  if (asking_ && !asked_.wait_until(lock, stop, deadline, [this] { return !asking_; })) {
    return absl::DeadlineExceededError("the login got no answer");
  }
  if (good_) return round_;
  asking_ = true;
  lock.unlock();
  absl::StatusOr<std::string> token = Authenticate(ask);
  lock.lock();
  asking_ = false;
  asked_.notify_all();
  if (!token.ok()) return token.status();
  token_ = *std::move(token);
  good_ = true;
  return ++round_;
}

absl::StatusOr<std::string> Login::Authenticate(Ask ask) const {
  etcdserverpb::AuthenticateRequest request;
  request.set_name(options_.user);
  request.set_password(options_.password);
  etcdserverpb::AuthenticateResponse response;
  absl::Status status = ask(MethodFor<etcdserverpb::AuthenticateRequest>(), request, response);
  if (absl::EndsWith(status.message(), "authentication is not enabled")) return "";
  // etcd has a second text, under no code of its own, for a user who has no password.
  if (absl::StrContains(status.message(), "authentication failed")) {
    return absl::UnauthenticatedError(
        absl::StrCat("cannot log in as ", options_.user, ": wrong user name or password"));
  }
  if (!status.ok()) return status;
  // grpc++ aborts the process over any other metadata.
  if (!std::ranges::all_of(response.token(), absl::ascii_isgraph)) {
    return absl::UnauthenticatedError("the server's token is not printable");
  }
  return response.token();
}

void Login::Expire(Round round) {
  const std::lock_guard lock(mutex_);
  if (round == round_) good_ = false;
}

std::string Login::token() const {
  if (!has_user()) return "";
  const std::lock_guard lock(mutex_);
  return token_;
}

absl::Status LoginNeeded() {
  return absl::UnauthenticatedError("the server has authentication on, and no user is given");
}

}  // namespace watchkv::inline client
