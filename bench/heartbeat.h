#pragma once

#include <functional>
#include <string_view>

#include "bench/result.h"
#include "bench/trial.h"

namespace watchkv::bench {

// Runs `work` while a bystander asks every millisecond for a key that does not exist, and gives its
// longest wait. The bystander has a thread of its own, so that only the server can hold it up.
Extra LongestGet(const Trial& trial, std::string_view during, const std::function<void()>& work);

}  // namespace watchkv::bench
