#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>

#include "net/event_loop.h"

namespace watchkv::net {

class Account;

// What all clients' connections together may hold. When that runs short, those who sit on memory
// lose their connections, and large replies wait their turn. Safe to share between threads.
class Budget {
 public:
  struct Limits {
    // From the process's memory and descriptors.
    static Limits For(std::uint64_t memory_bytes, std::uint64_t descriptors,
                      std::size_t max_message_bytes, Clock::duration request_patience);

    std::size_t connections;
    // Unfinished requests and unread replies.
    std::size_t buffered_bytes;
    std::size_t buffered_bytes_per_connection;
    // Open calls, with their requests and watchers.
    std::size_t kept_bytes;
    // For the next byte of an unfinished request.
    Clock::duration request_patience;
    // How long a connection may sit on what others are waiting for.
    Clock::duration stall_patience;
  };

  // Room for a reply that is being built, until this is destroyed.
  class Claim {
   public:
    Claim() = default;
    Claim(Budget& budget, std::size_t bytes) : budget_(&budget, Release{bytes}) {}
    std::size_t bytes() const { return budget_ ? budget_.get_deleter().bytes : 0; }

   private:
    struct Release {
      void operator()(Budget* budget) const { budget->RemoveBuffered(bytes); }
      std::size_t bytes;
    };
    std::unique_ptr<Budget, Release> budget_;
  };

  explicit Budget(const Limits& limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }
  std::size_t max_claim_bytes() const { return limits_.buffered_bytes / 2; }

  // Enlarges a claim to `bytes`, unless that would have to wait.
  bool TryGrow(Claim& claim, std::size_t bytes);
  // Calls `granted` on any thread, in turn, unless `wanted` expires first.
  void Await(std::size_t bytes, std::weak_ptr<void> wanted,
             absl::AnyInvocable<void(Claim)> granted);

  // Runs `send`, which gives the reply to a connection, without counting it twice meanwhile.
  void HandOver(Claim claim, absl::FunctionRef<void()> send);

  // Call it several times in each stall_patience.
  void Tick();

 private:
  friend class Account;

  struct Waiter {
    std::size_t bytes;
    std::weak_ptr<void> wanted;
    absl::AnyInvocable<void(Claim)> granted;
  };

  // Fails if there is no room for another connection, and none can be made.
  absl::Status Enter(Account& account);
  void Leave(Account& account);
  void AddBuffered(std::size_t bytes, EventLoop& own_loop);
  void RemoveBuffered(std::size_t bytes);
  void GrantWaiting();
  // Claims stop short of the limit, so that a reply that waited its turn sheds nobody.
  std::size_t claim_ceiling() const { return limits_.buffered_bytes / 4 * 3; }

  // These need the lock.
  Account* LeastUseful() const;
  void ShedDownTo(std::size_t bytes, bool only_the_stalled);
  void Shed(Account& account, const absl::Status& why);
  void CloseTheShedOf(EventLoop& own_loop);
  void Warn(const absl::Status& why);

  const Limits limits_;
  // With the claims.
  std::atomic<std::size_t> buffered_bytes_ = 0;
  std::atomic<std::size_t> kept_bytes_ = 0;
  // What those that have been shed, and claims being handed over, are about to give back.
  std::atomic<std::size_t> leaving_bytes_ = 0;
  std::atomic<std::size_t> waiting_ = 0;
  // Ever.
  std::atomic<std::size_t> returned_bytes_ = 0;

  std::mutex mutex_;
  // Without those that have been shed or refused.
  absl::flat_hash_set<Account*> accounts_;
  // How to close those that have been shed, until their own loops have got round to it.
  absl::flat_hash_map<Account*, Task> unclosed_;
  std::deque<Waiter> waiters_;
  bool newest_next_ = false;
  Clock::time_point next_warning_;
};

}  // namespace watchkv::net
