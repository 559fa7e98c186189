#include "state/selectors.h"

namespace watchkv::state {
namespace {

using v1::Selector;

constexpr int kMaxSelectors = 1024;

absl::Status AddSelector(const Selector& selector, match::Selection& selection) {
  switch (selector.kind_case()) {
    case Selector::kKey:
      if (selector.key().empty()) return Invalid("the key is empty");
      selection.AddRange(KeyRange::Single(selector.key()));
      return absl::OkStatus();
    case Selector::kTree: {
      const Selector::Tree& tree = selector.tree();
      if (tree.path().empty()) return Invalid("the tree's path is empty; the root is /");
      selection.AddTree(tree.path(), tree.has_depth() ? tree.depth() : match::Clause::kAnyDepth);
      return absl::OkStatus();
    }
    case Selector::kGlob: {
      Result<match::Glob> glob = match::Glob::Parse(selector.glob());
      if (!glob.ok()) return Invalid(std::string(glob.status().message()));
      selection.AddGlob(*std::move(glob));
      return absl::OkStatus();
    }
    case Selector::kPrefix:
      selection.AddRange(KeyRange::Prefix(selector.prefix()));
      return absl::OkStatus();
    case Selector::kRange: {
      KeyRange range{selector.range().begin(), selector.range().end()};
      if (range.empty()) return Invalid("the range is empty: its end is not above its begin");
      selection.AddRange(range);
      return absl::OkStatus();
    }
    case Selector::KIND_NOT_SET:
      break;
  }
  return Invalid("a selector needs one of key, tree, glob, prefix or range");
}

}  // namespace

Result<match::Selection> MakeSelection(
    const google::protobuf::RepeatedPtrField<Selector>& selectors) {
  if (selectors.empty() || selectors.size() > kMaxSelectors) {
    return Invalid("there must be from 1 to " + std::to_string(kMaxSelectors) + " selectors");
  }
  match::Selection selection;
  for (const Selector& selector : selectors)
    WATCHKV_RETURN_IF_ERROR(AddSelector(selector, selection));
  selection.Sort();
  return selection;
}

store::ChangeFilter FilterOf(const v1::WatchRequest& request) {
  return {.puts = request.filter() != v1::WatchRequest::DELETES_ONLY,
          .deletes = request.filter() != v1::WatchRequest::PUTS_ONLY,
          .skip_unchanged = request.skip_unchanged()};
}

}  // namespace watchkv::state
