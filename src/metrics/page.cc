#include "metrics/page.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <iterator>

namespace watchkv::metrics {

std::string Label(std::string_view name, std::string_view value) {
  return fmt::format(R"({}="{}")", name,
                     absl::StrReplaceAll({value.data(), value.size()},
                                         {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
}

void Page::Begin(std::string_view name, Type type, std::string_view help) {
  constexpr std::array kTypeNames{"counter", "gauge", "untyped", "histogram"};
  name_ = name;
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                 kTypeNames[static_cast<std::size_t>(type)]);
}

void Page::Sample(std::string_view labels, std::span<const Histogram* const> parts) {
  using Seconds = std::chrono::duration<double>;
  const std::string before_bound = labels.empty() ? "" : std::string(labels) + ",";
  std::uint64_t count = 0;
  for (std::size_t i = 0; i <= Histogram::kBounds; ++i) {
    for (const Histogram* part : parts) count += part->buckets[i].value();
    const std::string bound =
        i < Histogram::kBounds
            ? fmt::format("{}", Seconds(Histogram::kFirstBound * (1 << i)).count())
            : "+Inf";
    Line("_bucket", before_bound + Label("le", bound), static_cast<double>(count));
  }
  std::chrono::nanoseconds sum{0};
  for (const Histogram* part : parts) sum += std::chrono::nanoseconds(part->nanoseconds.value());
  Line("_sum", labels, Seconds(sum).count());
  Line("_count", labels, static_cast<double>(count));
}

void Page::Line(std::string_view suffix, std::string_view labels, double value) {
  text_.append(name_).append(suffix);
  if (!labels.empty()) text_.append("{").append(labels).append("}");
  fmt::format_to(std::back_inserter(text_), " {}\n", value);
}

}  // namespace watchkv::metrics
