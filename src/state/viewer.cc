#include "state/viewer.h"

namespace watchkv::state {

bool Viewer::Sees(const match::Selection& selection) const {
  return (key_.empty() || selection.Contains(key_)) && rights_.Reads(selection);
}

bool Viewer::Knows(std::uint64_t user) const {
  return rights_.unlimited() || (rights_.user() && rights_.user()->row.id() == user);
}

std::string Viewer::NameOf(std::uint64_t user) const {
  const User* found = Knows(user) ? policy_->FindUser(user) : nullptr;
  return found ? found->name() : "";
}

bool Viewer::CutShort(v1::Selector& selector) {
  const auto cut = [](std::string* key) {
    if (key->size() <= kShownKeyBytes) return false;
    key->resize(kShownKeyBytes);
    key->shrink_to_fit();
    return true;
  };
  selector.DiscardUnknownFields();
  switch (selector.kind_case()) {
    case v1::Selector::kKey:
      return cut(selector.mutable_key());
    case v1::Selector::kTree:
      return cut(selector.mutable_tree()->mutable_path());
    case v1::Selector::kGlob:
      return cut(selector.mutable_glob());
    case v1::Selector::kPrefix:
      return cut(selector.mutable_prefix());
    default:
      const bool begin_cut = cut(selector.mutable_range()->mutable_begin());
      return cut(selector.mutable_range()->mutable_end()) || begin_cut;
  }
}

}  // namespace watchkv::state
