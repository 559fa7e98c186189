#pragma once

#include <filesystem>

#include "bench/meter.h"

namespace watchkv::bench {

// What this machine takes for the steps that no server can leave out, with 256 B each time.
Histogram TimeSyncedAppends(const std::filesystem::path& scratch);
Histogram TimeLoopbackRoundTrips();

}  // namespace watchkv::bench
