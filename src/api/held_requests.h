#pragma once

#include <deque>
#include <string>

#include "api/context.h"
#include "net/call.h"

namespace watchkv::api {

// What a request needs of a member's store, which may be behind the cluster's.
enum class Freshness {
  // The log decides, or the question is about this member.
  kAsItIs,
  // Up to date if there is a leader to ask. Otherwise it is better answered than not.
  kPreferred,
  kRequired,
};

// The requests of one call that wait for a read barrier, or behind one that does. Many share one
// barrier, and they go on in order.
class HeldRequests {
 public:
  using Release = absl::AnyInvocable<void(std::string_view encoded)>;

  HeldRequests(Context& context, net::Call& call, Release release)
      : context_(context), call_(call), release_(std::move(release)) {}

  void Add(std::string_view encoded, Freshness freshness);
  bool empty() const { return held_.empty(); }
  // So that flow control can push back on the client.
  bool full() const;
  // While paused, none is released.
  void SetPaused(bool paused);

 private:
  struct Held {
    std::string encoded;
    bool ready;
  };

  void ReleaseReady();

  Context& context_;
  net::Call& call_;
  Release release_;
  std::deque<Held> held_;
  // How many have been released.
  std::size_t released_ = 0;
  bool paused_ = false;
  bool releasing_ = false;
};

}  // namespace watchkv::api
