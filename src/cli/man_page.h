#pragma once

#include <string>

#include "cli/outline.h"

namespace watchkv::cli {

// watchkv(1), in roff.
std::string ManPage(const Outline& program);

}  // namespace watchkv::cli
