// What a client can be sure of about something that the server takes away unless it is renewed.
#pragma once

#include <atomic>

#include "client/timing.h"

namespace watchkv::inline client {

// Counts from when each renewal was sent, since the server's clock cannot have started sooner, and
// gives up a tenth of the term early. For one thread at a time.
class Tenure {
 public:
  Tenure(Deadline asked, std::chrono::milliseconds term)
      : margin_(term / 10), last_heard_(asked), good_until_(asked + term - margin_) {}

  bool Holds() const { return Clock::now() < good_until_; }

  // Too late an answer revives nothing: the holder has been told otherwise meanwhile.
  void Extend(Deadline sent, std::chrono::milliseconds remaining) {
    if (!Holds()) return;
    last_heard_ = std::max(last_heard_, sent);
    good_until_ = std::max(good_until_, sent + remaining - margin_);
  }

  Clock::duration margin() const { return margin_; }
  // When the last renewal that was answered had been sent.
  Deadline last_heard() const { return last_heard_; }
  Deadline good_until() const { return good_until_; }

 private:
  Clock::duration margin_;
  Deadline last_heard_;
  Deadline good_until_;
};

// Until when a tenure holds, for any thread to read without a lock.
class Freshness {
 public:
  bool Holds() const { return Clock::now() < until_.load(); }
  void Set(Deadline until) { until_ = until; }

 private:
  std::atomic<Deadline> until_{Deadline::min()};
};

}  // namespace watchkv::inline client
