#include "client/connector.h"

#include <absl/strings/str_cat.h>

namespace watchkv::inline client {
namespace {

// How long a silent endpoint is tried alone, before the next one is tried alongside.
constexpr std::chrono::milliseconds kHeadStart{250};
// How often a dial looks at the earlier endpoints, and for a stop.
constexpr std::chrono::milliseconds kDialSlice{25};
// A token can go stale again on its way, when users or roles change, but hardly this often.
constexpr int kMostLoginsPerCall = 5;

// Fails unless the server says something, whatever it is.
absl::Status Greet(Connection& connection, Deadline deadline) {
  grpc::health::v1::HealthCheckResponse reply;
  absl::Status status =
      connection.Call(grpc::health::v1::HealthCheckRequest(), reply,
                      {.deadline = deadline, .needs_leader = false, .anonymous = true});
  const bool silent = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
  return silent && !absl::StartsWith(status.message(), "etcdserver: ") ? status : absl::OkStatus();
}

}  // namespace

Connector::Connector(std::vector<Endpoint> endpoints, Dialing dialing, bool wait_for_server)
    : endpoints_(std::move(endpoints)),
      dialing_(std::move(dialing)),
      wait_for_server_(wait_for_server) {}

absl::StatusOr<std::unique_ptr<Connector>> Connector::Only(const std::string& url) const {
  absl::StatusOr<Endpoint> endpoint = ParseEndpoint(url, dialing_.tls);
  if (!endpoint.ok()) return endpoint.status();
  return std::make_unique<Connector>(std::vector{*std::move(endpoint)}, dialing_, false);
}

absl::Status Connector::Read(Deadline deadline, Attempt attempt, const std::stop_token& stop) {
  return Run(deadline, attempt, {}, stop);
}

absl::Status Connector::Renew(Deadline deadline, std::chrono::milliseconds patience,
                              Attempt attempt, const std::stop_token& stop) {
  return Run(deadline, attempt, {.patience = patience}, stop);
}

absl::Status Connector::Write(Deadline deadline, Attempt attempt) {
  return Run(deadline, attempt, {.repeatable = false}, {});
}

absl::Status Connector::Run(Deadline deadline, Attempt attempt, const Policy& policy,
                            const std::stop_token& stop) {
  const bool urgent = policy.patience.has_value();
  Backoff backoff;
  size_t wrong_schemes = 0;
  // A server that was there a moment ago may be restarting, so a retry waits for it.
  for (bool wait = wait_for_server_;; wait = true) {
    const absl::StatusOr<Link> link =
        Acquire(deadline, wait && !urgent && wrong_schemes == 0, !urgent, stop);
    if (!link.ok()) return link.status();
    Deadline sooner = urgent ? std::min(deadline, After(*policy.patience)) : deadline;
    Connection& connection = *link->connection;
    // A write must not be what finds out that a new connection is useless: it cannot be repeated.
    const absl::Status greeted =
        policy.repeatable || connection.answered() ? absl::OkStatus() : Greet(connection, deadline);
    auto [status, sent] = greeted.ok()
                              ? RunLoggedIn(connection, urgent ? sooner : deadline, attempt, stop)
                              : Outcome{greeted};
    if (IsUnhealthyCluster(status)) return absl::FailedPreconditionError(status.message());
    const bool unsure = !policy.repeatable && sent && !IsNoLeader(status);
    const bool interrupted = IsInterruption(status) || (unsure && absl::IsDataLoss(status));
    if (!interrupted || stop.stop_requested()) return status;

    Blame(connection, status);
    const Endpoint& endpoint = endpoints_[link->endpoint];
    if (!urgent && !unsure && !connection.answered()) {
      if (absl::Status scheme = CheckScheme(endpoint, status, deadline); !scheme.ok()) {
        if (++wrong_schemes == endpoints_.size()) return scheme;
        continue;
      }
    }
    const std::string& address = endpoint.address;
    if (unsure) {
      return absl::UnknownError(
          absl::StrCat("outcome unknown: the write was sent to ", address,
                       " and may or may not take effect: ", status.message()));
    }
    if (backoff.Pause(deadline, stop)) continue;
    if (policy.repeatable) {
      return absl::DeadlineExceededError(
          absl::StrCat("no answer in time from ", address, ": ", status.message()));
    }
    return absl::UnavailableError(
        absl::StrCat("nothing was written through ", address, ": ", status.message()));
  }
}

Connector::Outcome Connector::RunLoggedIn(Connection& connection, Deadline& deadline,
                                          Attempt attempt, const std::stop_token& stop) const {
  Login& login = *dialing_.login;
  const auto ask = [&](const char* method, const Message& request, Message& reply) {
    return connection.CallMethod(method, request, reply,
                                 {.deadline = deadline, .stop = stop, .anonymous = true});
  };
  for (int logins = 0;; ++logins) {
    const absl::StatusOr<Login::Round> round = login.Ensure(ask, deadline, stop);
    if (!round.ok()) return {round.status()};
    absl::Status status = attempt(connection, deadline);
    if (status.ok() || !WantsLogin(status)) return {std::move(status), /*sent=*/true};
    if (!login.has_user()) return {LoginNeeded()};
    login.Expire(*round);
    if (logins == kMostLoginsPerCall) return {absl::UnauthenticatedError(status.message())};
  }
}

absl::StatusOr<Connector::Link> Connector::Acquire(Deadline deadline, bool wait, bool explain,
                                                   const std::stop_token& stop) {
  Backoff backoff;
  absl::Status failure;
  do {
    std::vector<bool> refused;
    if (Link link = CurrentOrDial(deadline, stop, refused); link.connection) return link;
    // At the first failure, since there is no time left after the last.
    if (!explain) refused.clear();
    if (failure.ok()) failure = Unreachable(endpoints_, refused, dialing_.tls, deadline);
  } while (wait && backoff.Pause(deadline, stop));
  return failure;
}

Connector::Link Connector::CurrentOrDial(Deadline deadline, const std::stop_token& stop,
                                         std::vector<bool>& refused) {
  std::unique_lock lock(mutex_);
  // One thread dials for all, or a restart would cost a connection per watch.
  if (!dial_ended_.wait_until(lock, stop, deadline, [this] { return !dial_running_; })) return {};
  if (current_.connection) {
    if (current_.connection->state() == Connection::State::kReady) return current_;
    // A member that fell silent would hold the dial up.
    current_ = {nullptr, (current_.endpoint + 1) % endpoints_.size()};
  }
  dial_running_ = true;
  const size_t first = current_.endpoint;
  lock.unlock();
  Link link = Dial(first, deadline, stop, refused);
  lock.lock();
  dial_running_ = false;
  if (link.connection) current_ = link;
  dial_ended_.notify_all();
  return link;
}

Connector::Link Connector::Dial(size_t first, Deadline deadline, const std::stop_token& stop,
                                std::vector<bool>& refused) const {
  refused.assign(endpoints_.size(), false);
  std::vector<Link> pending;
  size_t started = 0;
  Deadline next_start;
  while (Clock::now() < deadline && !stop.stop_requested()) {
    if (started < endpoints_.size() && (pending.empty() || Clock::now() >= next_start)) {
      const size_t endpoint = (first + started++) % endpoints_.size();
      std::shared_ptr<Connection> connection = Connection::Dial(endpoints_[endpoint], dialing_);
      refused[endpoint] = connection == nullptr;
      if (refused[endpoint]) continue;
      pending.push_back({std::move(connection), endpoint});
      next_start = After(kHeadStart);
    }
    if (pending.empty()) break;
    pending.back().connection->WaitWhileConnecting(std::min(deadline, After(kDialSlice)));
    for (const Link& link : pending) {
      const Connection::State state = link.connection->state();
      if (state == Connection::State::kReady) return link;
      refused[link.endpoint] = state == Connection::State::kFailed;
    }
    std::erase_if(pending, [&](const Link& link) -> bool { return refused[link.endpoint]; });
  }
  return {};
}

void Connector::Blame(const Connection& connection, const absl::Status& why) {
  // With nowhere else to go, the connection to a member that still answers is as good as any.
  if (IsLeaderChange(why) || (IsNoLeader(why) && endpoints_.size() == 1)) return;
  const std::lock_guard lock(mutex_);
  if (current_.connection.get() != &connection) return;
  current_ = {nullptr, (current_.endpoint + 1) % endpoints_.size()};
}

}  // namespace watchkv::inline client
