// Between encoded messages and their JSON, by etcd's conventions. Safe from any thread.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace google::protobuf {
class Descriptor;
}

namespace watchkv::http {

// Unknown fields are ignored, but an unknown enum name is an error. JsonSplitter limits the depth.
Result<std::string> FromJson(const google::protobuf::Descriptor& type, const std::string& json);

// Returns `before`, the JSON and `after`.
Result<std::string> ToJson(const google::protobuf::Descriptor& type, std::string_view encoded,
                           std::string_view before = {}, std::string_view after = {});

// In quotes. What is not UTF-8 becomes the replacement character.
std::string JsonString(const std::string& text);

}  // namespace watchkv::http
