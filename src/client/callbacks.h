// What surrounds a user's callback while it runs.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <exception>
#include <string>
#include <utility>

namespace watchkv::inline client {

class Connector;

// Turns a throw into kInternal.
inline absl::Status Catching(absl::FunctionRef<absl::Status()> callback) {
  try {
    return callback();
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("the callback threw: ") + error.what());
  } catch (...) {
    return absl::InternalError("the callback threw");
  }
}

// While it lives, this thread's writes through `connector` bear `hold`. Another connector may lead
// to another store, where the token means nothing.
class HoldScope {
 public:
  HoldScope(const Connector* connector, std::string hold)
      : connector_(connector), hold_(std::move(hold)), outer_(std::exchange(innermost_, this)) {}
  HoldScope(const HoldScope&) = delete;
  HoldScope& operator=(const HoldScope&) = delete;
  ~HoldScope() { innermost_ = outer_; }

  // Empty if there is none.
  static std::string For(const Connector& connector) {
    return innermost_ != nullptr && innermost_->connector_ == &connector ? innermost_->hold_ : "";
  }

 private:
  static inline thread_local const HoldScope* innermost_ = nullptr;

  const Connector* const connector_;
  const std::string hold_;
  const HoldScope* const outer_;
};

}  // namespace watchkv::inline client
