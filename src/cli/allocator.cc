#include <cstdlib>

// jemalloc reads this symbol when it starts. Huge pages spare the index most of its TLB misses,
// few arenas keep them from adding up, and the thread gives memory back even when all is idle.
extern "C" {
const char* malloc_conf = "thp:always,narenas:4,background_thread:true,dirty_decay_ms:5000";
}

namespace {

// In the static binary the first allocation would come from inside atexit, for protobuf's
// objects. Some settings of MALLOC_CONF make jemalloc call atexit as it starts, which would hang.
[[gnu::constructor(101)]] void StartAllocator() {
  void* volatile block = std::malloc(1);
  std::free(block);
}

}  // namespace
