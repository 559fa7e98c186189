// What a new server needs before a workload can begin.
#pragma once

#include "bench/trial.h"

namespace watchkv::bench {

// Waits until all members follow one leader and have its revision, and makes that member 0.
void AwaitLeader(Trial& trial);

// Turns authentication on, and logs in as a user whose one role covers the dataset's keys.
void EnableAuth(Trial& trial);

}  // namespace watchkv::bench
