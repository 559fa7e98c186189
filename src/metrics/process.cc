#include "metrics/process.h"

#include <sys/resource.h>

#include <ctime>
#include <filesystem>

#include "base/memory.h"

namespace watchkv::metrics {
namespace {

using enum Page::Type;

const std::time_t start_time = std::time(nullptr);

std::size_t CountOpenFiles() {
  std::error_code error;
  std::size_t count = 0;
  for (std::filesystem::directory_iterator file("/proc/self/fd", error); file != end(file);
       file.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

void WriteProcess(Page& page) {
  page.Add("process_cpu_seconds_total", kCounter, "User and system CPU time.",
           static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  page.Add("process_start_time_seconds", kGauge, "When the process began, in Unix time.",
           start_time);
  if (const auto memory = MeasureMemoryUse()) {
    page.Add("process_virtual_memory_bytes", kGauge, "Mapped memory.", memory->mapped_bytes);
    page.Add("process_resident_memory_bytes", kGauge, "Resident memory.", memory->resident_bytes);
    page.Add("process_open_fds", kGauge, "Open file descriptors.", CountOpenFiles());
  }
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    page.Add("process_max_fds", kGauge, "The limit on open file descriptors.", files.rlim_cur);
  }
}

}  // namespace watchkv::metrics
