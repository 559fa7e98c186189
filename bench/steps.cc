#include "bench/steps.h"

#include <string>

namespace watchkv::bench {
namespace {

Clock::duration TimeOfStep(const Step& step) {
  FailIfInterrupted();
  const auto start = Clock::now();
  step();
  return Clock::now() - start;
}

}  // namespace

Result MeasureOnce(Trial& trial, std::int64_t items, const Step& step) {
  trial.meter.Start(trial.server);
  trial.meter.AddLatency(TimeOfStep(step));
  trial.meter.AddOperations(items);
  return trial.meter.Read(trial.server);
}

Result MeasureRepeated(Trial& trial, const Step& step) {
  return trial.Measure([&](Clock::time_point end) {
    while (Clock::now() < end) {
      trial.meter.AddLatency(TimeOfStep(step));
      trial.meter.AddOperations(1);
    }
  });
}

Extra TimeOnce(std::string_view label, std::int64_t items, const Step& step) {
  return {std::string(label), Extra::kSeconds,
          Seconds(TimeOfStep(step)) / static_cast<double>(items)};
}

Extra TimeRepeated(const Settings& settings, std::string_view label, const Step& step) {
  Histogram times;
  const auto end = Clock::now() + settings.duration / 5;
  do {
    times.Add(TimeOfStep(step));
  } while (Clock::now() < end);
  return {std::string(label), Extra::kSeconds, times.Quantile(0.5)};
}

}  // namespace watchkv::bench
