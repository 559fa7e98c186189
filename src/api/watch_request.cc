#include "api/watch_request.h"

#include <fmt/core.h>

namespace watchkv::api {
namespace {

using v1::Selector;
using v1::WatchRequest;

constexpr int kMaxSelectors = 1024;
constexpr std::uint32_t kDefaultProgressMs = 5000;
constexpr std::uint32_t kLeastProgressMs = 10;

absl::Status Invalid(const std::string& why) {
  return absl::InvalidArgumentError("watchkv: " + why);
}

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
      selection.AddRange(std::move(range));
      return absl::OkStatus();
    }
    case Selector::KIND_NOT_SET:
      break;
  }
  return Invalid("a selector needs one of key, tree, glob, prefix or range");
}

absl::Status ValidateOptions(const WatchRequest& request) {
  if (request.selectors().empty() || request.selectors_size() > kMaxSelectors) {
    return Invalid(fmt::format("a watch takes from 1 to {} selectors", kMaxSelectors));
  }
  if (!WatchRequest::Mode_IsValid(request.mode())) return Invalid("unknown mode");
  if (!WatchRequest::Filter_IsValid(request.filter())) return Invalid("unknown filter");
  if (request.start_revision() < 0) return Invalid("the start revision is negative");
  if (request.snapshot() && request.start_revision() != 0) {
    return Invalid("a snapshot is of the newest revision, so it takes no start revision");
  }
  if (ProgressInterval(request).count() < kLeastProgressMs) {
    return Invalid(fmt::format("the progress interval is below {} ms", kLeastProgressMs));
  }
  return absl::OkStatus();
}

absl::Status ValidateCursor(const v1::Cursor& cursor, std::uint64_t store_id,
                            store::Revision current) {
  if (cursor.store_id() != store_id) {
    return absl::FailedPreconditionError(
        "watchkv: the cursor is from a different store; this one was wiped or is another server's");
  }
  if (cursor.revision() < 0) return Invalid("the cursor's revision is negative");
  if (store::ChangeId{cursor.revision(), cursor.index()} > store::ChangeId{current + 1}) {
    return absl::FailedPreconditionError(
        "watchkv: the cursor is ahead of the store, which must have been set back");
  }
  return absl::OkStatus();
}

}  // namespace

Result<std::unique_ptr<watch::Watcher>> MakeWatcher(const WatchRequest& request,
                                                    std::uint64_t store_id,
                                                    store::Revision current) {
  WATCHKV_RETURN_IF_ERROR(ValidateOptions(request));
  auto watcher = std::make_unique<watch::Watcher>();
  for (const Selector& selector : request.selectors()) {
    WATCHKV_RETURN_IF_ERROR(AddSelector(selector, watcher->selection));
  }
  watcher->options = {.puts = request.filter() != WatchRequest::DELETES_ONLY,
                      .deletes = request.filter() != WatchRequest::PUTS_ONLY,
                      .previous = request.prev_kv(),
                      .keys_only = request.keys_only(),
                      .skip_unchanged = request.skip_unchanged(),
                      .split_revisions = true,
                      .progress = true};

  const v1::Cursor& cursor = request.resume();
  const store::ChangeId start{request.start_revision()};
  if (request.has_resume()) {
    WATCHKV_RETURN_IF_ERROR(ValidateCursor(cursor, store_id, current));
    watcher->next = std::max(start, {cursor.revision(), cursor.index()});
  } else {
    watcher->next = start.revision != 0 ? start : store::ChangeId{current + 1};
  }
  if (request.has_resume() ? cursor.in_snapshot() : request.snapshot()) {
    watcher->snapshot = std::make_unique<watch::SnapshotPlace>();
  }
  return watcher;
}

std::chrono::milliseconds ProgressInterval(const WatchRequest& request) {
  const std::uint32_t asked = request.progress_interval_ms();
  return std::chrono::milliseconds(asked != 0 ? asked : kDefaultProgressMs);
}

}  // namespace watchkv::api
