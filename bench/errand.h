#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "bench/connection.h"
#include "bench/trial.h"

namespace watchkv::bench {

// One call on a connection of its own, which goes on while the loop does other things.
class Errand : private Call {
 public:
  using OnMessage = std::function<void(std::string_view)>;

  Errand(Trial& trial, std::string_view method, const Message& request, Message& reply,
         std::size_t member = 0);
  // For a method that gives a stream of replies, and ends it.
  Errand(Trial& trial, std::string_view method, const Message& request, OnMessage on_message);

  bool finished() const { return finished_; }
  // Once it has finished.
  double seconds() const { return Seconds(ended_ - started_); }
  void Await();

 private:
  Errand(Trial& trial, std::string_view method, Kind kind, const Message& request,
         OnMessage on_message, std::size_t member);

  void OnReply(std::string_view reply) override { on_message_(reply); }
  void OnFinish() override;

  EventLoop& loop_;
  OnMessage on_message_;
  Connection connection_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point ended_;
  bool finished_ = false;
};

}  // namespace watchkv::bench
