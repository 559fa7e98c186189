#pragma once

#include <pthread.h>

namespace watchkv {

// A reader-writer lock for short holds. Unlike std::shared_mutex, a stream of readers cannot
// starve the writer, and it spins for tens of microseconds before it sleeps: a sleep costs that
// much, and one sleeper makes those behind it sleep too.
class RwLock {
 public:
  RwLock() = default;
  RwLock(const RwLock&) = delete;
  RwLock& operator=(const RwLock&) = delete;
  ~RwLock() { pthread_rwlock_destroy(&lock_); }

  void lock() { Acquire(pthread_rwlock_trywrlock, pthread_rwlock_wrlock); }
  void lock_shared() { Acquire(pthread_rwlock_tryrdlock, pthread_rwlock_rdlock); }
  void unlock() { pthread_rwlock_unlock(&lock_); }
  void unlock_shared() { pthread_rwlock_unlock(&lock_); }

 private:
  using Step = int (*)(pthread_rwlock_t*);

  void Acquire(Step attempt, Step wait) {
    constexpr int kSpins = 10'000;
    for (int spin = 0; spin < kSpins; ++spin) {
      if (attempt(&lock_) == 0) return;
    }
    wait(&lock_);
  }

  pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace watchkv
