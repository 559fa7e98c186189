#pragma once

#include <absl/status/status.h>

#include <string>
#include <vector>

#include "watchkv/client.h"

namespace watchkv::cli {

// One level of a tree, a page at a time, all at one revision.
class Listing {
 public:
  // A revision of zero is the newest.
  Listing(std::string path, Revision revision);

  // Gives the next entry, or nullopt at the end.
  absl::StatusOr<std::optional<ListEntry>> Next(const Client& client);

  // These two follow a call of Next that gave an entry.
  bool done() const { return next_ == page_.entries.size() && page_.next_page_token.empty(); }
  Revision revision() const { return page_.revision; }

 private:
  std::string path_;
  ListPage page_;
  size_t next_ = 0;
  bool started_ = false;
};

// The entry's name, escaped, and a slash if it has keys below it.
std::string Label(const ListEntry& entry);

std::string ToJson(const ListEntry& entry);

}  // namespace watchkv::cli
