// The one way from a service to the log, and so the one place that says which commands an alarm
// or an overload may refuse.
#pragma once

#include "api/context.h"

namespace watchkv::api {

// Whether a write can make the store larger. Only those are refused for want of space.
enum class Growth { kNone, kMayGrow };

Growth GrowthOf(const etcdserverpb::TxnRequest& request);

// How large a reply this member can afford for a write. A whole number of MiB.
std::size_t WriteReplyLimit();

// On whose account a command is checked again when it is applied.
struct Sender {
  // As in internal.Command.
  std::uint64_t user = 0;
  std::uint64_t password_revision = 0;
  std::string_view hold;
};

// Proposes a command that a caller asked for, unless its size, the quota, an alarm or an overload
// forbids it.
void Submit(Context& context, const Sender& sender, internal::Command::KindCase kind,
            std::string_view encoded, Growth growth, node::OnOutcome done);

// For the server's own few commands, which nobody would repeat. Nothing forbids them.
void SubmitOwn(
    Context& context, internal::Command::KindCase kind, std::string_view encoded,
    node::OnOutcome done = [](const Result<state::Reply>&) {});

}  // namespace watchkv::api
