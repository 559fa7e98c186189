#pragma once

#include <optional>

#include "base/status.h"
#include "match/selection.h"
#include "state/policy.h"

namespace watchkv::state {

class Machine;

// What one caller may do under one policy. The network threads ask it before a request starts, and
// the machine asks again when a write has its turn. With auth off, every answer is yes.
// It refers to the policy, so do not keep it.
class Rights {
 public:
  using Selectors = google::protobuf::RepeatedPtrField<v1::Selector>;

  Rights(const Machine& machine, const Policy& policy, const User* user, Refusal refusal)
      : machine_(machine),
        user_(user),
        refusal_(refusal),
        unlimited_(!policy.settings.enabled() || (user && user->root)) {}

  // For a user as Command names one.
  static Rights OfId(const Machine& machine, const Policy& policy, std::uint64_t id);

  // Null for nobody.
  const User* user() const { return user_; }
  // What to say when the answer is no.
  absl::Status refusal() const { return Refuse(refusal_); }

  bool unlimited() const { return unlimited_; }
  bool signed_in() const { return unlimited_ || user_; }

  bool Reads(const KeyRange& range) const;
  bool Writes(const KeyRange& range) const;
  bool Reads(std::string_view key, std::string_view etcd_range_end = {}) const;
  bool Writes(std::string_view key, std::string_view etcd_range_end = {}) const;

  // A selector needs all the keys that it might choose. Bad ones are for others to refuse.
  bool Reads(const Selectors& selectors) const;
  bool Reads(const match::Selection& selection) const;
  // Whoever can hold up writes, or use up work, must be able to write too.
  bool Observes(const Selectors& selectors) const;
  bool Observes(const match::Selection& selection) const;

  // These hold for any user if there is no such thing, which is for others to say.
  // With no lease named, it is about all of them.
  bool ReadsKeysOf(std::optional<std::int64_t> lease) const;
  bool WritesKeysOf(std::int64_t lease) const;
  bool OwnsSession(std::uint64_t session) const;
  bool UsesObserver(std::uint64_t id) const;
  bool UsesObserver(const std::string& name) const;

  bool Allows(const etcdserverpb::RangeRequest& request) const;
  bool Allows(const etcdserverpb::PutRequest& request) const;
  bool Allows(const etcdserverpb::DeleteRangeRequest& request) const;
  // Both branches count, whichever would be taken.
  bool Allows(const etcdserverpb::TxnRequest& request) const;
  bool Allows(const v1::WatchRequest& request) const;
  bool Allows(const v1::AcknowledgeRequest& request) const;
  bool Allows(const internal::Command& command) const;

 private:
  bool Allows(const etcdserverpb::RequestOp& operation) const;
  bool UsesHold(const std::string& token) const;

  const Machine& machine_;
  const User* user_;
  Refusal refusal_;
  bool unlimited_;
};

}  // namespace watchkv::state
