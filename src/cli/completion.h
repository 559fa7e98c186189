// Tab completion. A shell's script knows no commands: it asks the program each time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cli/outline.h"

namespace watchkv::cli {

// The scripts run `watchkv __complete WORD...`.
inline constexpr std::string_view kCompleteWord = "__complete";

// Nothing for a shell that has none.
std::optional<std::string> CompletionScript(std::string_view shell);

// What the last of `words`, which may be empty, could become: lines of a word, a tab and its
// meaning; or the one line ":files" or ":folders". Of --flag=VALUE, only VALUE is completed.
std::string Completions(const Outline& program, std::span<const std::string> words);

}  // namespace watchkv::cli
