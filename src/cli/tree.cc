#include "base/text.h"
#include "cli/commands.h"
#include "cli/listing.h"

namespace watchkv::cli {
namespace {

// `levels` leads from the root to the listing that gave `entry`.
std::string Draw(const std::vector<Listing>& levels, const ListEntry& entry) {
  std::string line;
  for (size_t i = 0; i + 1 < levels.size(); ++i) line += levels[i].done() ? "    " : "│   ";
  line += levels.back().done() ? "└── " : "├── ";
  return line + Label(entry) + (entry.has_children && entry.kv ? " (also a key)\n" : "\n");
}

}  // namespace

absl::Status Run(const TreeCommand& command, const Context& context) {
  absl::Status status;
  if (!context.json && !command.path.empty()) {
    status = context.out.Write(Escape(command.path) + '\n');
  }
  // Not recursive: a key may have more segments than the stack has frames.
  std::vector<Listing> levels{{command.path, 0}};
  while (status.ok() && !levels.empty()) {
    const auto next = levels.back().Next(context.client);
    if (!next.ok()) return next.status();
    if (!next->has_value()) {
      levels.pop_back();
      continue;
    }
    const ListEntry& entry = **next;
    status = context.out.Write(context.json ? ToJson(entry) : Draw(levels, entry));
    if (entry.has_children) levels.emplace_back(entry.path + '/', levels.back().revision());
  }
  return status;
}

}  // namespace watchkv::cli
