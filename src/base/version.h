#pragma once

namespace watchkv {

// CMakeLists.txt reads this line, and the packages take their names from it.
inline constexpr char kRelease[] = "0.1.0";

// The etcd whose API this is. Clients turn features on by it, and some cannot parse a suffix.
inline constexpr const char* kEtcdVersion = "3.7.0";

}  // namespace watchkv
