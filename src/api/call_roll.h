#pragma once

#include <memory>
#include <vector>

#include "net/call.h"

namespace watchkv::api {

// Calls that must all be ended when something happens. They need not leave when they end.
class CallRoll {
 public:
  void Add(net::Call& call) {
    if (calls_.size() == calls_.capacity()) {
      std::erase_if(calls_, [](const auto& one) { return one.expired(); });
      calls_.reserve(2 * calls_.size());
    }
    calls_.push_back(call.weak_from_this());
  }

  void FinishAll(const absl::Status& status) {
    for (const auto& one : std::exchange(calls_, {})) {
      if (const auto call = one.lock()) call->Finish(status);
    }
  }

 private:
  std::vector<std::weak_ptr<net::Call>> calls_;
};

}  // namespace watchkv::api
