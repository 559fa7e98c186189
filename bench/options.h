#pragma once

#include <variant>
#include <vector>

#include "bench/trial.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {

struct Choice {
  Workload workload;
  // It gets a fifth of the duration.
  bool wide;
};

struct Options {
  std::vector<Choice> workloads;
  // One for each server to run, watchkv first. They differ only in the program.
  std::vector<Settings> servers;
};

// Gives the exit status instead if it has printed the help or an error.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace watchkv::bench
