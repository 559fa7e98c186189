#pragma once

#include <cstdint>
#include <string_view>

#include "bench/connection.h"
#include "bench/trial.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::bench {

// One watch of watchkv.v1 from now on, on its own connection. Every event must be a put that was
// made, and be newer than the last event and the last mark.
class NativeWatch : public Call {
 protected:
  explicit NativeWatch(Trial& trial);

  // Watches the dataset's tree unless `request` has a selector. Returns once it is attached.
  void Attach(v1::WatchRequest request);

  Trial& trial_;

 private:
  virtual void OnPut(Write write, const v1::Event& event) = 0;
  virtual void OnMark(std::int64_t /*revision*/) {}

  void OnReply(std::string_view reply) final;

  Connection connection_;
  v1::WatchResponse response_;
  bool synced_ = false;
  std::int64_t revision_ = 0;
};

}  // namespace watchkv::bench
