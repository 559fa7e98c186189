#pragma once

#include <string>
#include <string_view>

namespace watchkv {

// One line to each of the log's outputs. Pass outside text through Quoted first.
void LogInfo(std::string_view line);
void LogWarning(std::string_view line);
void LogError(std::string_view line);

// In quotes, with control characters escaped, so that it cannot forge a line or drive a terminal.
std::string Quoted(std::string_view text);

}  // namespace watchkv
