// Events as both watch APIs encode them: mvccpb.Event and watchkv.v1.Event share their numbers.
#pragma once

#include <span>
#include <string>

#include "watch/watcher.h"

namespace watchkv::api {

// Adds one event to an encoded response, as the repeated field with that number.
void AppendEvent(std::string& response, int field, const store::Change& change,
                 watch::Options options, std::string_view hold = {});

// The start of a response: these events, and room for a header.
std::string EncodeEvents(int field, std::span<const store::Change* const> changes,
                         const watch::Watcher& watcher);

}  // namespace watchkv::api
