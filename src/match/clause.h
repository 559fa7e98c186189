#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string_view>

#include "base/key_range.h"
#include "match/glob.h"

namespace watchkv::match {

// A range of keys, perhaps narrowed by a depth or a glob. There may be millions, so it is small:
// what the range's end has in common with its beginning is kept once.
class Clause {
 public:
  static constexpr std::uint32_t kAnyDepth = std::numeric_limits<std::uint32_t>::max();

  // `depth` is the most segments that a key may have beyond the range's beginning.
  explicit Clause(const KeyRange& range, std::uint32_t depth = kAnyDepth);
  explicit Clause(Glob glob);
  Clause(const Clause& other);
  Clause(Clause&&) = default;
  Clause& operator=(Clause&&) = default;
  Clause& operator=(const Clause& other) { return *this = Clause(other); }

  bool operator==(const Clause& other) const;

  KeyRange range() const;
  std::string_view begin() const { return {bytes_.get(), begin_size_}; }
  bool single() const { return shared_size_ == begin_size_ && end_tail() == kZeroByte; }
  // Every key in the range starts with this.
  std::string_view stem() const;
  const Glob* glob() const { return narrowing_ ? narrowing_->glob.get() : nullptr; }

  bool EndsAfter(std::string_view key) const { return open() || CompareEndWith(key) > 0; }
  bool EndsAfter(const Clause& other) const;
  // For a key that is known to be in the range.
  bool Admits(std::string_view key) const;
  bool Contains(std::string_view key) const {
    return key >= begin() && EndsAfter(key) && Admits(key);
  }

 private:
  friend class Selection;

  static constexpr std::string_view kZeroByte{"\0", 1};
  static constexpr std::uint32_t kUnsorted = std::numeric_limits<std::uint32_t>::max();

  struct Narrowing {
    std::shared_ptr<const Glob> glob;
    std::uint32_t depth = kAnyDepth;
  };

  std::string_view bytes() const { return {bytes_.get(), begin_size_ + tail_size_}; }
  // The range ends at these two, joined.
  std::string_view end_head() const { return {bytes_.get(), shared_size_}; }
  std::string_view end_tail() const { return {bytes_.get() + begin_size_, tail_size_}; }
  bool open() const { return shared_size_ == 0 && tail_size_ == 0; }
  // Compares the end, less its first `skip` bytes, which are in its head.
  int CompareEndWith(std::string_view text, std::size_t skip = 0) const;

  // The beginning, then the end's tail.
  std::unique_ptr<char[]> bytes_;
  std::unique_ptr<const Narrowing> narrowing_;
  std::uint32_t begin_size_;
  std::uint32_t shared_size_;
  std::uint32_t tail_size_;
  // In a sorted selection: which of the clauses up to this one ends last.
  std::uint32_t furthest_ = kUnsorted;
};

}  // namespace watchkv::match
