#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

#include "bench/load.h"
#include "bench/result.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {

// A bystander that asks for a key that does not exist, to see whether others hold the server up.
class Heartbeat : public Load {
 public:
  explicit Heartbeat(Trial& trial) : Load(trial, kRangeMethod, {.in_flight = 1, .connections = 1}) {
    request_.set_key("/heartbeat");
    set_metering(kUnmetered);
    Run(1);
  }

  // Asks every millisecond until `done` or the deadline, and gives the longest wait for a reply.
  Extra LongestWait(std::string_view during, Clock::time_point deadline,
                    const std::function<bool()>& done) {
    longest_ = {};
    Pace(std::chrono::milliseconds(1), deadline, done);
    Drain();
    return {fmt::format("longest get {}", during), Extra::kSeconds, Seconds(longest_)};
  }

  Extra LongestWait(std::string_view during, const std::function<bool()>& done) {
    Extra longest = LongestWait(during, Clock::now() + std::chrono::minutes(5), done);
    if (!done()) Fail("five minutes passed {}", during);
    return longest;
  }

  // For what the server does not confirm.
  Extra LongestWaitAfter(std::string_view event) {
    return LongestWait(fmt::format("after {}", event), Clock::now() + trial_.settings.duration / 2,
                       [] { return false; });
  }

 private:
  const Message& MakeRequest(std::size_t) override {
    sent_ = Clock::now();
    return request_;
  }

  void CheckReply(std::size_t, std::string_view reply) override {
    longest_ = std::max(longest_, Clock::now() - sent_);
    Parse(reply, reply_);
    if (reply_.count() != 0) Fail("a key that was never written exists");
  }

  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
  Clock::time_point sent_;
  Clock::duration longest_{};
};

}  // namespace watchkv::bench
