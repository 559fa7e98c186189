#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

namespace watchkv::store {

// A sketch of one tree node's sorted keys: the prefix that they share, and the next 8 bytes of
// each. Most searches end here, without a cache miss for each key compared.
template <std::size_t kCapacity>
class KeyHeads {
 public:
  // `key_at` gives the keys, in order.
  template <typename KeyAt>
  void Rebuild(std::size_t count, KeyAt key_at) {
    count_ = count;
    if (count == 0) return;
    const std::string_view first = key_at(0).substr(0, prefix_.size());
    prefix_size_ = std::ranges::mismatch(first, key_at(count - 1)).in1 - first.begin();
    first.copy(prefix_.data(), prefix_size_);
    for (std::size_t at = 0; at < count; ++at) heads_[at] = HeadOf(key_at(at));
  }

  // False if the key lacks the prefix, and it takes a Rebuild.
  [[nodiscard]] bool Insert(std::size_t at, std::string_view key) {
    if (count_ == 0 || !key.starts_with(prefix())) return false;
    std::copy_backward(&heads_[at], &heads_[count_], &heads_[count_] + 1);
    heads_[at] = HeadOf(key);
    ++count_;
    return true;
  }

  // The keys before `first` are below `key`, and those from `second` on are above it.
  std::pair<std::size_t, std::size_t> Narrow(std::string_view key) const {
    const int order = key.substr(0, prefix_size_).compare(prefix());
    if (order != 0)
      return order < 0 ? std::pair<std::size_t, std::size_t>() : std::pair(count_, count_);
    const std::uint64_t head = HeadOf(key);
    // Counting has no branch to mispredict, and lets the loads overlap.
    std::pair<std::size_t, std::size_t> bounds;
    for (std::size_t at = 0; at < count_; ++at) {
      bounds.first += heads_[at] < head ? 1 : 0;
      bounds.second += heads_[at] <= head ? 1 : 0;
    }
    return bounds;
  }

 private:
  std::string_view prefix() const { return {prefix_.data(), prefix_size_}; }

  // Ordered as the keys are, though different keys may tie.
  std::uint64_t HeadOf(std::string_view key) const {
    std::uint64_t head = 0;
    key.copy(reinterpret_cast<char*>(&head), sizeof(head), prefix_size_);
    return std::endian::native == std::endian::little ? __builtin_bswap64(head) : head;
  }

  std::size_t count_ = 0;
  std::size_t prefix_size_ = 0;
  std::array<char, 80> prefix_{};
  std::array<std::uint64_t, kCapacity> heads_{};
};

}  // namespace watchkv::store
