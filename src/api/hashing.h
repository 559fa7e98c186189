#pragma once

#include "api/context.h"
#include "api/errors.h"
#include "api/while_open.h"
#include "net/call.h"

namespace watchkv::api {

inline constexpr std::size_t kMaxWaitingHashes = 1024;

// Runs `job`, which hashes a password, on a thread that is only for that, and passes its result to
// `done` on this loop if the call is still open. So a flood of logins slows nothing but logins.
template <typename Value>
void RunHasher(Context& context, net::Call& call, absl::AnyInvocable<Result<Value>()> job,
               absl::AnyInvocable<void(Result<Value>)> done) {
  if (context.waiting_hashes >= kMaxWaitingHashes) {
    return done(TooMany("passwords wait to be checked", kMaxWaitingHashes));
  }
  ++context.waiting_hashes;
  context.hashers.Submit([&context, weak = call.weak_from_this(), job = std::move(job),
                          done = WhileOpen(call, std::move(done))]() mutable {
    Result<Value> result;
    if (!weak.expired()) result = job();
    context.loop.Post([&context, result = std::move(result), done = std::move(done)]() mutable {
      --context.waiting_hashes;
      done(std::move(result));
    });
  });
}

}  // namespace watchkv::api
