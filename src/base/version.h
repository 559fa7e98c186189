#pragma once

namespace watchkv {

// CMakeLists.txt reads this line, and the packages take their names from it.
inline constexpr char kRelease[] = "0.1.0";

}  // namespace watchkv
