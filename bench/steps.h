// For workloads that do a job once, or time many small features in turn.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "bench/result.h"
#include "bench/trial.h"

namespace watchkv::bench {

using Step = std::function<void()>;

// Each of the step's `items` is an operation, and the latency is that of the whole.
Result MeasureOnce(Trial& trial, std::int64_t items, const Step& step);
// Repeats the step for the duration.
Result MeasureRepeated(Trial& trial, const Step& step);

// The step's time, for each of its `items`.
Extra TimeOnce(std::string_view label, std::int64_t items, const Step& step);
// The median time of a step that is repeated for a fifth of the duration.
Extra TimeRepeated(const Settings& settings, std::string_view label, const Step& step);

}  // namespace watchkv::bench
