// jemalloc reads this symbol when it starts. Huge pages spare the index most of its TLB misses,
// few arenas keep them from adding up, and the thread gives memory back even when all is idle.
extern "C" {
const char* malloc_conf = "thp:always,narenas:4,background_thread:true,dirty_decay_ms:5000";
}
