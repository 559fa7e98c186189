// The files of page/, which embed.cmake puts into the binary.
#pragma once

#include <span>
#include <string_view>

namespace watchkv::console {

struct File {
  std::string_view name;
  std::string_view content;
};

std::span<const File> Files();

// A digest of them all. index.html asks for the others under /ui/EDITION/.
std::string_view Edition();

}  // namespace watchkv::console
