#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "api/context.h"
#include "net/call.h"
#include "state/rights.h"

namespace watchkv::api {

// Says who is behind a call, from its token or else its certificate. One for each network thread,
// which therefore takes no lock for a token that it has seen.
class Gate {
 public:
  // A call that rests on a permission for as long as it lasts.
  class Follower {
   public:
    // Comes a moment after the change. Until then, `era` tells.
    virtual void OnPolicyChange() = 0;

   protected:
    ~Follower() = default;
  };

  explicit Gate(Context& context);

  // The newest. It stays valid until the loop's next turn.
  const state::Policy& policy() {
    if (!context_.replica.machine().auth().IsCurrent(policy_.get())) Refresh();
    return *policy_;
  }
  // Differs from its last value if the policy does.
  std::uint64_t era() {
    policy();
    return era_;
  }

  // For a new request, which keeps its token alive. `scope` is what a ticket must have been for.
  state::Rights Admit(const net::Call& call, std::string_view scope = {});
  // For one that was admitted before, which outlasts its token's time but nothing else.
  state::Rights Recall(const net::Call& call, std::string_view scope = {});
  static bool HasToken(const net::Call& call);
  bool HasTicket(const net::Call& call);

  // The policy must have its secret. With a scope, it is a ticket.
  std::string NewToken(const state::User& user, const std::string& scope);

  void Follow(Follower& follower);
  void Unfollow(Follower& follower) { followers_.erase(&follower); }

 private:
  static constexpr std::size_t kMaxPasses = 32 << 10;

  // A token whose signature holds.
  struct Pass {
    const state::User* user;
    std::uint64_t id;
    std::int64_t until_unix_ms;
    std::string scope;
  };

  void Refresh();
  state::Rights Identify(const net::Call& call, std::string_view scope, bool is_new);
  // Null unless it is a user's under the current policy.
  Pass* FindPass(std::string_view token);
  // False if its time is over.
  bool Use(Pass& pass);
  // A tenth over the TTL, so that a busy token is written down only once in that tenth.
  std::int64_t EndOfLifeFrom(std::int64_t now_unix_ms) const;
  void TellFollowers();

  Context& context_;
  std::shared_ptr<const state::Policy> policy_;
  std::uint64_t era_ = 0;
  absl::flat_hash_map<std::string, Pass> passes_;
  absl::flat_hash_set<Follower*> followers_;
  std::uint64_t era_told_ = 0;
  net::Timer next_look_;
};

}  // namespace watchkv::api
