#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "bench/connection.h"
#include "bench/trial.h"

namespace watchkv::bench {

struct Shape {
  enum Protocol { kGrpc, kGateway };

  std::size_t in_flight;
  // Only for gRPC: through the gateway each call in flight has its own. They are dealt to a
  // cluster's members in turn, the leader first.
  std::size_t connections = 0;
  Protocol protocol = kGrpc;
};

inline constexpr Shape kBusy{.in_flight = 256, .connections = 16};
inline constexpr Shape kBusyGateway{.in_flight = 64, .protocol = Shape::kGateway};

// Keeps unary calls of one method in flight. A subclass makes the requests and checks the replies;
// `slot` tells the calls in flight apart.
class Load {
 public:
  Load(Trial& trial, std::string_view method, Shape shape);
  virtual ~Load();

  // Chooses what a finished call adds to the trial's meter; by default itself and its latency.
  enum Metering { kCountAndTime, kTimeOnly, kUnmetered };
  void set_metering(Metering metering) { metering_ = metering; }

  // Starts `calls` more calls, each as soon as a slot is free.
  void Allow(std::int64_t calls);
  // Allows a call every `interval`, however slow the replies, until `done` or the deadline.
  void Pace(
      Clock::duration interval, Clock::time_point deadline,
      const std::function<bool()>& done = [] { return false; });
  // Starts no more calls, and waits for those in flight.
  void Drain();

  // These two go as fast as the shape allows, and drain.
  void Run(std::int64_t calls);
  Result Measure();

 protected:
  Trial& trial_;

 private:
  class Slot;

  // The request need stay valid only until the next is made.
  virtual const Message& MakeRequest(std::size_t slot) = 0;
  virtual void CheckReply(std::size_t slot, std::string_view reply) = 0;

  void StartAllowed();

  std::deque<Connection> connections_;
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<Slot*> free_slots_;
  std::int64_t allowed_ = 0;
  Metering metering_ = kCountAndTime;
  Clock::time_point next_paced_;
};

}  // namespace watchkv::bench
