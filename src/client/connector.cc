#include "client/connector.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace watchkv::inline client {
namespace {

// How long a silent endpoint is tried alone, before the next one is tried alongside.
constexpr std::chrono::milliseconds kHeadStart{250};
// How often a dial looks at the earlier endpoints, and for a stop.
constexpr std::chrono::milliseconds kDialSlice{25};

}  // namespace

bool IsInterruption(const absl::Status& status) {
  // grpc++ reports a reset stream as any of the last three.
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsInternal(status) || absl::IsUnknown(status);
}

Connector::Connector(std::vector<Endpoint> endpoints, std::chrono::milliseconds keepalive,
                     bool wait_for_server)
    : endpoints_(std::move(endpoints)), keepalive_(keepalive), wait_for_server_(wait_for_server) {}

absl::Status Connector::Read(Deadline deadline, Attempt attempt, const std::stop_token& stop) {
  Backoff backoff;
  // A server that was there a moment ago may be restarting, so a retry always waits for it.
  for (bool wait = wait_for_server_;; wait = true) {
    const absl::StatusOr<Link> link = Acquire(deadline, wait, stop);
    if (!link.ok()) return link.status();
    absl::Status status = attempt(*link->connection, deadline);
    if (!IsInterruption(status) || stop.stop_requested()) return status;
    Abandon(*link->connection);
    if (!backoff.Pause(deadline, stop)) {
      return absl::DeadlineExceededError(absl::StrCat(
          "no answer in time from ", endpoints_[link->endpoint].address, ": ", status.message()));
    }
  }
}

absl::Status Connector::Write(Deadline deadline, Attempt attempt) {
  const absl::StatusOr<Link> link = Acquire(deadline, wait_for_server_, {});
  if (!link.ok()) return link.status();
  absl::Status status = attempt(*link->connection, deadline);
  if (!IsInterruption(status) && !absl::IsDataLoss(status)) return status;
  Abandon(*link->connection);
  return absl::UnknownError(absl::StrCat("outcome unknown: the write was sent to ",
                                         endpoints_[link->endpoint].address,
                                         " and may or may not take effect: ", status.message()));
}

absl::StatusOr<Connector::Link> Connector::Acquire(Deadline deadline, bool wait,
                                                   const std::stop_token& stop) {
  Backoff backoff;
  do {
    if (Link link = CurrentOrDial(deadline, stop); link.connection) return link;
  } while (wait && backoff.Pause(deadline, stop));
  const auto address = [](std::string* out, const Endpoint& each) { *out += each.address; };
  return absl::UnavailableError("no server answers at " + absl::StrJoin(endpoints_, ", ", address));
}

Connector::Link Connector::CurrentOrDial(Deadline deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // One thread dials for all, or a restart would cost a connection per watch.
  if (!dial_ended_.wait_until(lock, stop, deadline, [this] { return !dialing_; })) return {};
  if (current_.connection && current_.connection->state() == Connection::State::kReady) {
    return current_;
  }
  dialing_ = true;
  current_.connection = nullptr;
  const size_t first = current_.endpoint;
  lock.unlock();
  Link link = Dial(first, deadline, stop);
  lock.lock();
  dialing_ = false;
  if (link.connection) current_ = link;
  dial_ended_.notify_all();
  return link;
}

Connector::Link Connector::Dial(size_t first, Deadline deadline,
                                const std::stop_token& stop) const {
  std::vector<Link> pending;
  size_t started = 0;
  Deadline next_start;
  while (Clock::now() < deadline && !stop.stop_requested()) {
    if (started < endpoints_.size() && (pending.empty() || Clock::now() >= next_start)) {
      const size_t endpoint = (first + started++) % endpoints_.size();
      pending.push_back({Connection::Dial(endpoints_[endpoint], keepalive_), endpoint});
      next_start = After(kHeadStart);
    }
    if (pending.empty()) break;
    pending.back().connection->WaitWhileConnecting(std::min(deadline, After(kDialSlice)));
    for (const Link& link : pending) {
      if (link.connection->state() == Connection::State::kReady) return link;
    }
    std::erase_if(pending, [](const Link& link) {
      return link.connection->state() == Connection::State::kFailed;
    });
  }
  return {};
}

void Connector::Abandon(const Connection& connection) {
  const std::lock_guard lock(mutex_);
  if (current_.connection.get() != &connection) return;
  current_ = {nullptr, (current_.endpoint + 1) % endpoints_.size()};
}

}  // namespace watchkv::inline client
