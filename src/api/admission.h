#pragma once

#include "api/context.h"

namespace watchkv::api {

// Whether a write can make the store larger. Only those are refused for want of space.
enum class Growth { kNone, kMayGrow };

Growth GrowthOf(const etcdserverpb::TxnRequest& request);

// Proposes a write that a user asked for, unless its size, the quota or an alarm forbids it.
void Submit(Context& context, internal::Command::KindCase kind, std::string_view encoded,
            Growth growth, node::OnOutcome done, std::string_view hold = {});

}  // namespace watchkv::api
