// From the words of watchkv.v1 to the types that match and filter changes.
#pragma once

#include "match/selection.h"
#include "store/change.h"
#include "watchkv/v1/watchkv.pb.h"

namespace watchkv::state {

// Fails with kInvalidArgument and a message for the user.
Result<match::Selection> MakeSelection(
    const google::protobuf::RepeatedPtrField<v1::Selector>& selectors);

store::ChangeFilter FilterOf(const v1::WatchRequest& request);

}  // namespace watchkv::state
