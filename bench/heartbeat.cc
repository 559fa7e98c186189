#include "bench/heartbeat.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "bench/connection.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {
namespace {

class Bystander : Call {
 public:
  explicit Bystander(const Address& address)
      : Call(kRangeMethod, kUnary), connection_(loop_, address) {
    request_.set_key("/heartbeat");
  }

  Clock::duration TimeOneGet() {
    const Clock::time_point start = Clock::now();
    finished_ = false;
    Send(request_);
    connection_.Start(*this);
    loop_.RunUntil([this] { return finished_; });
    return Clock::now() - start;
  }

 private:
  void OnReply(std::string_view reply) override {
    Parse(reply, reply_);
    if (reply_.count() != 0) Fail("a key that was never written exists");
  }

  void OnFinish() override { finished_ = true; }

  EventLoop loop_;
  Connection connection_;
  etcdserverpb::RangeRequest request_;
  etcdserverpb::RangeResponse reply_;
  bool finished_ = false;
};

}  // namespace

Extra LongestGet(const Trial& trial, std::string_view during, const std::function<void()>& work) {
  Bystander bystander(trial.server.address());
  bystander.TimeOneGet();
  std::atomic<bool> over = false;
  auto longest = std::async(std::launch::async, [&] {
    Clock::duration so_far{};
    do {
      so_far = std::max(so_far, bystander.TimeOneGet());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } while (!over);
    return so_far;
  });
  {
    const absl::Cleanup stop = [&over] { over = true; };
    work();
  }
  return {fmt::format("longest get {}", during), Extra::kSeconds, Seconds(longest.get())};
}

}  // namespace watchkv::bench
