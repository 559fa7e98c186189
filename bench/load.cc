#include "bench/load.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "bench/gateway_connection.h"

namespace watchkv::bench {

class Load::Slot : public Call {
 public:
  Slot(Load& load, std::string_view method, Shape shape, std::size_t index)
      : Call(method, kUnary), load_(load), index_(index) {
    if (shape.protocol == Shape::kGrpc) return;
    gateway_.emplace(load.trial_.loop, load.trial_.server.address(), method,
                     [this](std::string_view reply) {
                       OnReply(reply);
                       OnFinish();
                     });
  }

  void Start() {
    const Message& request = load_.MakeRequest(index_);
    if (gateway_) {
      gateway_->Start(request);
    } else {
      Send(request);
      load_.connections_[index_ % load_.connections_.size()].Start(*this);
    }
    started_ = Clock::now();
  }

 private:
  void OnReply(std::string_view reply) override { load_.CheckReply(index_, reply); }

  void OnFinish() override {
    Meter& meter = load_.trial_.meter;
    if (load_.metering_ != kUnmetered) meter.AddLatency(Clock::now() - started_);
    if (load_.metering_ == kCountAndTime) meter.AddOperations(1);
    load_.free_slots_.push_back(this);
    load_.StartAllowed();
  }

  Load& load_;
  std::optional<GatewayConnection> gateway_;
  std::size_t index_;
  Clock::time_point started_;
};

Load::Load(Trial& trial, std::string_view method, Shape shape) : trial_(trial) {
  while (connections_.size() < shape.connections) {
    const std::size_t member = connections_.size() % trial.server.members();
    connections_.emplace_back(trial.loop, trial.server.address(member));
  }
  while (slots_.size() < shape.in_flight) {
    slots_.push_back(std::make_unique<Slot>(*this, method, shape, slots_.size()));
    free_slots_.push_back(slots_.back().get());
  }
}

Load::~Load() = default;

void Load::Allow(std::int64_t calls) {
  allowed_ += calls;
  StartAllowed();
}

void Load::StartAllowed() {
  for (; allowed_ > 0 && !free_slots_.empty(); --allowed_) {
    free_slots_.back()->Start();
    free_slots_.pop_back();
  }
}

void Load::Pace(Clock::duration interval, Clock::time_point deadline,
                const std::function<bool()>& done) {
  if (next_paced_ == Clock::time_point()) next_paced_ = Clock::now();
  for (auto now = Clock::now(); now < deadline && !done(); now = Clock::now()) {
    for (; next_paced_ <= now; next_paced_ += interval) Allow(1);
    trial_.loop.RunUntil(done, std::min(next_paced_, deadline));
  }
}

void Load::Drain() {
  allowed_ = 0;
  next_paced_ = {};
  trial_.loop.RunUntil([&] { return free_slots_.size() == slots_.size(); });
}

void Load::Run(std::int64_t calls) {
  Allow(calls);
  trial_.loop.RunUntil([&] { return allowed_ == 0; });
  Drain();
}

Result Load::Measure() {
  Allow(std::numeric_limits<std::int64_t>::max());
  Result result = trial_.Measure([&](Clock::time_point end) { trial_.loop.RunUntil(end); });
  Drain();
  return result;
}

}  // namespace watchkv::bench
