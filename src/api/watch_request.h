#pragma once

#include <chrono>
#include <memory>

#include "base/status.h"
#include "watch/watcher.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::api {

// The watcher that a watchkv.v1 request asks for, on a store with this id and revision.
Result<std::unique_ptr<watch::Watcher>> MakeWatcher(const v1::WatchRequest& request,
                                                    std::uint64_t store_id,
                                                    store::Revision current);

std::chrono::milliseconds ProgressInterval(const v1::WatchRequest& request);

}  // namespace watchkv::api
