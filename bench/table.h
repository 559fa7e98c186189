#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/result.h"

namespace watchkv::bench {

std::string FormatSeconds(double seconds);

void PrintHeading();
// With two rows it adds how many times better the first is. The second may lack the first's last
// extras.
void PrintWorkload(std::string_view name, const std::vector<Row>& rows);

}  // namespace watchkv::bench
