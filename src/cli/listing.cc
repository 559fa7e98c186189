#include "cli/listing.h"

#include "base/text.h"

namespace watchkv::cli {

Listing::Listing(std::string path, Revision revision)
    : path_(std::move(path)), page_{.revision = revision} {}

absl::StatusOr<std::optional<ListEntry>> Listing::Next(const Client& client) {
  while (next_ == page_.entries.size()) {
    if (started_ && done()) return std::optional<ListEntry>();
    absl::StatusOr<ListPage> page = client.List(
        path_,
        {.revision = page_.revision, .page_token = page_.next_page_token, .keys_only = true});
    if (!page.ok()) return page.status();
    page_ = *std::move(page);
    next_ = 0;
    started_ = true;
    // `tree` holds a Listing per level, and their paths add up to the square of the depth.
    if (page_.next_page_token.empty()) std::string().swap(path_);
  }
  return std::optional(std::move(page_.entries[next_++]));
}

std::string Label(const ListEntry& entry) {
  if (entry.has_children) return Escape(entry.name) + '/';
  // The key "/a/" is the child of "/a" with an empty name, which would be a blank line.
  return entry.name.empty() ? "\"\"" : Escape(entry.name);
}

std::string ToJson(const ListEntry& entry) {
  std::vector<JsonField> fields{
      {"key", entry.path}, {"name", entry.name}, {"folder", entry.has_children}};
  if (entry.kv) fields.push_back({"revision", entry.kv->mod_revision});
  return JsonLine(fields);
}

}  // namespace watchkv::cli
