#include "match/clause.h"

#include <algorithm>

namespace watchkv::match {

Clause::Clause(const KeyRange& range, std::uint32_t depth)
    : begin_size_(range.begin.size()),
      shared_size_(std::ranges::mismatch(range.begin, range.end).in1 - range.begin.begin()),
      tail_size_(range.end.size() - shared_size_) {
  bytes_ = std::make_unique_for_overwrite<char[]>(begin_size_ + tail_size_);
  range.begin.copy(bytes_.get(), begin_size_);
  range.end.copy(bytes_.get() + begin_size_, tail_size_, shared_size_);
  if (depth != kAnyDepth) narrowing_ = std::make_unique<Narrowing>(Narrowing{.depth = depth});
}

Clause::Clause(Glob glob) : Clause(KeyRange::Prefix(glob.LiteralPrefix())) {
  narrowing_ = std::make_unique<Narrowing>(Narrowing{std::make_shared<Glob>(std::move(glob))});
}

Clause::Clause(const Clause& other) : Clause(other.range()) {
  if (other.narrowing_) narrowing_ = std::make_unique<Narrowing>(*other.narrowing_);
  furthest_ = other.furthest_;
}

bool Clause::operator==(const Clause& other) const {
  if (begin_size_ != other.begin_size_ || shared_size_ != other.shared_size_ ||
      bytes() != other.bytes()) {
    return false;
  }
  if (glob() && other.glob()) return *glob() == *other.glob();
  if (!narrowing_ || !other.narrowing_) return narrowing_ == other.narrowing_;
  return narrowing_->depth == other.narrowing_->depth;
}

KeyRange Clause::range() const {
  return {std::string(begin()), std::string(end_head()).append(end_tail())};
}

std::string_view Clause::stem() const {
  // From "ab" up to "ac", the "b" is certain too.
  const bool one_step = shared_size_ < begin_size_ && tail_size_ == 1 &&
                        end_tail()[0] == static_cast<char>(begin()[shared_size_] + 1);
  return begin().substr(0, shared_size_ + (one_step ? 1 : 0));
}

int Clause::CompareEndWith(std::string_view text, std::size_t skip) const {
  const std::string_view head = end_head().substr(skip);
  const int order = head.compare(text.substr(0, head.size()));
  return order != 0 ? order : end_tail().compare(text.substr(head.size()));
}

bool Clause::EndsAfter(const Clause& other) const {
  if (open() || other.open()) return !other.open();
  const std::size_t both = std::min(shared_size_, other.shared_size_);
  if (const int order = end_head().compare(0, both, other.end_head(), 0, both); order != 0) {
    return order > 0;
  }
  return both == other.shared_size_ ? CompareEndWith(other.end_tail(), both) > 0
                                    : other.CompareEndWith(end_tail(), both) < 0;
}

bool Clause::Admits(std::string_view key) const {
  if (!narrowing_) return true;
  if (narrowing_->glob) return narrowing_->glob->Matches(key);
  return std::ranges::count(key.substr(begin_size_), '/') < narrowing_->depth;
}

}  // namespace watchkv::match
