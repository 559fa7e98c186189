#include "store/key_index.h"

#include <algorithm>
#include <iterator>

#include "base/check.h"
#include "store/key_heads.h"

namespace watchkv::store {
namespace {

constexpr std::size_t kFanout = 32;

KeyIndex::Summary SummaryOf(const KeyEntry& entry) {
  return {entry.live() ? 1 : 0, entry.versions.back().revision};
}

}  // namespace

// In a leaf, a slot owns the entry `first`. In a branch it owns `child`, and `first` is the
// lowest entry below.
struct KeyIndex::Slot {
  KeyEntry* first;
  std::unique_ptr<Node> child;
  Summary summary;
};

struct KeyIndex::Node {
  ~Node() {
    for (Slot& slot : slots) {
      if (!slot.child) delete slot.first;
    }
  }

  // A search reads the sketch and then one slot. Asking for all at once makes that one wait.
  void Prefetch() const {
    constexpr std::size_t kLineBytes = 64;
    for (std::size_t at = 0; at < sizeof(Node); at += kLineBytes) {
      __builtin_prefetch(reinterpret_cast<const char*>(this) + at);
    }
  }

  std::size_t CountBelow(std::string_view key) const {
    Prefetch();
    const auto [low, high] = heads.Narrow(key);
    return std::ranges::lower_bound(slots.begin() + low, slots.begin() + high, key, {}, KeyOf) -
           slots.begin();
  }

  // The slot under which `key` is, or would go.
  std::size_t Route(std::string_view key) const {
    Prefetch();
    const auto [low, high] = heads.Narrow(key);
    const std::size_t not_above =
        std::ranges::upper_bound(slots.begin() + low, slots.begin() + high, key, {}, KeyOf) -
        slots.begin();
    return std::max<std::size_t>(not_above, 1) - 1;
  }

  // After any change to the slots' keys, other than by Insert.
  void Resketch() {
    heads.Rebuild(slots.size(), [this](std::size_t at) { return KeyOf(slots[at]); });
  }

  void Insert(std::size_t at, Slot slot) {
    slots.insert(slots.begin() + at, std::move(slot));
    if (!heads.Insert(at, KeyOf(slots[at]))) Resketch();
  }

  static std::string_view KeyOf(const Slot& slot) { return slot.first->key(); }

  static Slot SlotFor(std::unique_ptr<Node> child) {
    Slot slot{child->slots.front().first, std::move(child), {}};
    for (const Slot& below : slot.child->slots) {
      slot.summary.live += below.summary.live;
      slot.summary.newest = std::max(slot.summary.newest, below.summary.newest);
    }
    return slot;
  }

  void Refresh(std::size_t at) { slots[at] = SlotFor(std::move(slots[at].child)); }

  void MoveSlotsTo(Node& other, std::size_t from) {
    std::move(slots.begin() + from, slots.end(), std::back_inserter(other.slots));
    slots.erase(slots.begin() + from, slots.end());
    Resketch();
    other.Resketch();
  }

  void SplitChild(std::size_t at) {
    auto right = std::make_unique<Node>();
    right->leaf = slots[at].child->leaf;
    slots[at].child->MoveSlotsTo(*right, kFanout / 2);
    Refresh(at);
    Insert(at + 1, SlotFor(std::move(right)));
  }

  // Returns the change in the number of live keys, and the new version's revision.
  Summary Update(std::string_view key, absl::FunctionRef<void(KeyEntry&)> add_version) {
    if (leaf) {
      const std::size_t at = CountBelow(key);
      if (at == slots.size() || KeyOf(slots[at]) != key) {
        Insert(at, Slot{KeyEntry::Make(key).release(), nullptr, {}});
      }
      Slot& slot = slots[at];
      add_version(*slot.first);
      const Summary before = std::exchange(slot.summary, SummaryOf(*slot.first));
      return {slot.summary.live - before.live, slot.summary.newest};
    }
    const std::size_t at = Route(key);
    Slot& slot = slots[at];
    const Summary change = slot.child->Update(key, add_version);
    // Only a key below all others can become a branch's first.
    if (at == 0 && slot.first != slot.child->slots.front().first) {
      slot.first = slot.child->slots.front().first;
      Resketch();
    }
    slot.summary = {slot.summary.live + change.live, std::max(slot.summary.newest, change.newest)};
    if (slot.child->slots.size() > kFanout) SplitChild(at);
    return change;
  }

  std::unique_ptr<KeyEntry> Erase(std::string_view key) {
    const std::size_t at = Route(key);
    if (leaf) {
      WATCHKV_CHECK(KeyOf(slots[at]) == key);
      std::unique_ptr<KeyEntry> entry(slots[at].first);
      slots.erase(slots.begin() + at);
      Resketch();
      return entry;
    }
    Node& child = *slots[at].child;
    std::unique_ptr<KeyEntry> entry = child.Erase(key);
    if (child.slots.empty()) {
      slots.erase(slots.begin() + at);
    } else if (at > 0 && slots[at - 1].child->slots.size() + child.slots.size() < kFanout * 3 / 4) {
      child.MoveSlotsTo(*slots[at - 1].child, 0);
      slots.erase(slots.begin() + at);
      Refresh(at - 1);
    } else {
      Refresh(at);
    }
    Resketch();
    return entry;
  }

  // The flags say which ends of the range may fall inside this node.
  bool Walk(const KeyRange& range, bool cut_by_begin, bool cut_by_end, Direction direction,
            Skip skip, Visit visit) const {
    std::size_t low = 0;
    if (cut_by_begin) low = leaf ? CountBelow(range.begin) : Route(range.begin);
    const std::size_t high = cut_by_end ? CountBelow(range.end) : slots.size();
    for (std::size_t step = low; step < high; ++step) {
      const std::size_t at = direction == Direction::kAscending ? step : low + high - 1 - step;
      const Slot& slot = slots[at];
      const bool at_begin = !leaf && cut_by_begin && at == low;
      const bool at_end = !leaf && cut_by_end && at == high - 1;
      if (!at_begin && !at_end && skip(slot.summary)) continue;
      const bool go_on = leaf ? visit(*slot.first)
                              : slot.child->Walk(range, at_begin, at_end, direction, skip, visit);
      if (!go_on) return false;
    }
    return true;
  }

  bool leaf = true;
  // One spare, for the moment between an insert and the split.
  KeyHeads<kFanout + 1> heads;
  absl::InlinedVector<Slot, kFanout + 1> slots;
};

KeyIndex::KeyIndex() : root_(std::make_unique<Node>()) {}

KeyIndex::~KeyIndex() = default;

KeyEntry* KeyIndex::Find(std::string_view key) const {
  if (root_->slots.empty()) return nullptr;
  const Slot* slot = &root_->slots[root_->Route(key)];
  while (slot->child) slot = &slot->child->slots[slot->child->Route(key)];
  return slot->first->key() == key ? slot->first : nullptr;
}

void KeyIndex::Update(std::string_view key, absl::FunctionRef<void(KeyEntry&)> add_version) {
  root_->Update(key, add_version);
  if (root_->slots.size() <= kFanout) return;
  Slot old_root = Node::SlotFor(std::exchange(root_, std::make_unique<Node>()));
  root_->leaf = false;
  root_->Insert(0, std::move(old_root));
  root_->SplitChild(0);
}

void KeyIndex::Erase(std::string_view key) {
  root_->Erase(key);
  while (root_->slots.size() == 1 && !root_->leaf) {
    Slot only = std::move(root_->slots.front());
    root_->slots.clear();
    root_ = std::move(only.child);
  }
}

bool KeyIndex::Walk(const KeyRange& range, Direction direction, Skip skip, Visit visit) const {
  return range.empty() || root_->Walk(range, true, !range.end.empty(), direction, skip, visit);
}

}  // namespace watchkv::store
