#include "client/intervals.h"

namespace watchkv::inline client {
namespace {

// No key is empty, so one zero byte is the first key. As an end, it means no bound.
std::string OrZeroByte(const std::string& bound) {
  return bound.empty() ? std::string(1, '\0') : bound;
}

Interval PrefixInterval(const std::string& prefix) {
  std::string end = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
  if (!end.empty()) end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return {OrZeroByte(prefix), OrZeroByte(end)};
}

absl::StatusOr<std::vector<Interval>> TreeIntervals(const std::string& path) {
  if (path.empty()) return absl::InvalidArgumentError("the tree's path is empty");
  const std::string prefix = ChildPrefix(path);
  std::vector<Interval> intervals;
  // Keys such as "/a-b" sort between "/a" and "/a/", so one interval would take too much.
  if (prefix != "/") intervals.push_back({prefix.substr(0, prefix.size() - 1), ""});
  intervals.push_back(PrefixInterval(prefix));
  return intervals;
}

}  // namespace

absl::StatusOr<std::vector<Interval>> ToIntervals(const Selector& selector) {
  switch (selector.kind) {
    case Selector::Kind::kKey:
      if (selector.key.empty()) return absl::InvalidArgumentError("the key is empty");
      return std::vector<Interval>{{selector.key, ""}};
    case Selector::Kind::kPrefix:
      return std::vector{PrefixInterval(selector.key)};
    case Selector::Kind::kRange:
      if (!selector.end.empty() && selector.end <= OrZeroByte(selector.key)) {
        return absl::InvalidArgumentError("the range must end after it begins");
      }
      return std::vector<Interval>{{OrZeroByte(selector.key), OrZeroByte(selector.end)}};
    case Selector::Kind::kTree:
      if (!selector.depth) return TreeIntervals(selector.key);
      break;
    case Selector::Kind::kGlob:
      break;
  }
  return absl::InvalidArgumentError("only a watch or an observer takes a glob or a depth");
}

std::string ChildPrefix(const std::string& path) {
  return path.empty() || path.ends_with('/') ? path : path + '/';
}

}  // namespace watchkv::inline client
