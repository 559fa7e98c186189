#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/result.h"

namespace watchkv::bench {

std::string FormatSeconds(double seconds);

// The labels of a workload's rows at two sizes.
inline constexpr std::string_view kLargeRow = "large";
inline constexpr std::string_view kSmallRow = "small";

void PrintHeading();
// After two sizes it adds how many times better the small one is, and for any other last two rows,
// how many times better the first is. The last row may lack the first's last extras.
void PrintWorkload(std::string_view name, const std::vector<Row>& rows);

}  // namespace watchkv::bench
