// Between a watch's public types and its messages.
#pragma once

#include "watchkv/selector.h"
#include "watchkv/v1/watchkv.pb.h"
#include "watchkv/watch.h"

namespace watchkv::inline client {

v1::WatchRequest ToRequest(const Selectors& selectors, const WatchOptions& options);

// Moves the bytes out of it.
WatchEvent Decode(v1::Event& wire);

// Moves event number `at` out of the response. Take them in order.
WatchEvent TakeChange(v1::WatchResponse& response, int at, WatchMode mode);

WatchEvent ToMark(WatchEvent::Type type, const v1::WatchResponse& response);

// Whether the watcher has only whole revisions and whole batches once it has had `response`.
bool EndsAStep(const v1::WatchResponse& response, WatchMode mode);

}  // namespace watchkv::inline client
