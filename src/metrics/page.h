#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/histogram.h"

namespace watchkv::metrics {

// `name="value"`, escaped. Join several with commas.
std::string Label(std::string_view name, std::string_view value);

// Writes Prometheus's text format.
class Page {
 public:
  // etcd has gauges named like counters, which promtool accepts only as untyped.
  enum class Type { kCounter, kGauge, kUntyped, kHistogram };

  // The samples that follow are of this metric.
  void Begin(std::string_view name, Type type, std::string_view help);
  void Sample(std::string_view labels, double value) { Line("", labels, value); }
  // The sum of several threads' histograms.
  void Sample(std::string_view labels, std::span<const Histogram* const> parts);

  // A metric with one sample.
  template <typename Number>
  void Add(std::string_view name, Type type, std::string_view help, Number value) {
    Begin(name, type, help);
    Sample("", static_cast<double>(value));
  }

  std::string Take() { return std::move(text_); }

 private:
  void Line(std::string_view suffix, std::string_view labels, double value);

  std::string text_;
  std::string name_;
};

}  // namespace watchkv::metrics
