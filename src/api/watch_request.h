#pragma once

#include <chrono>
#include <memory>

#include "api/context.h"
#include "watch/watcher.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::api {

// Checks a watchkv.v1 request, and fills in the times that it leaves at zero.
absl::Status Normalize(v1::WatchRequest& request);

// The watcher that a normalized request asks for.
Result<std::unique_ptr<watch::Watcher>> MakeWatcher(const v1::WatchRequest& request,
                                                    Context& context);

}  // namespace watchkv::api
