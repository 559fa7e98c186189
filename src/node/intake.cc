#include "node/intake.h"

#include "state/machine.h"

namespace watchkv::node {

void Intake::Add(const Part& part, std::shared_ptr<const std::string> commands) {
  std::uint64_t& last = last_sequence_[part.origin];
  if (part.sequence <= last) return;
  last = part.sequence;
  queue_.push_back({part, std::move(commands)});
}

std::string Intake::TakeEntry(std::int64_t unix_ms) {
  constexpr std::size_t kEntryBytes = 4 << 20;
  Parts parts;
  std::size_t bytes = 0;
  for (auto next = queue_.begin(); next != queue_.end() && bytes < kEntryBytes; ++next) {
    parts.push_back(next->part);
    bytes += next->commands->size();
  }
  std::string entry;
  AppendParts(entry, parts);
  state::AppendEntryTime(entry, unix_ms);
  entry.reserve(entry.size() + bytes);
  for (std::size_t i = 0; i < parts.size(); ++i, queue_.pop_front()) {
    entry += *queue_.front().commands;
  }
  return entry;
}

}  // namespace watchkv::node
