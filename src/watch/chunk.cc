#include "watch/chunk.h"

namespace watchkv::watch {

Interest InterestIn(const Change& change, Options options, std::uint64_t session) {
  if (session != 0 && change.author == session) return Interest::kNone;
  if (options.filter.NeedsPrevious(change)) return Interest::kNeedsDisk;
  if (!options.filter.Passes(change)) return Interest::kNone;
  const bool incomplete = options.previous && change.replaces && !change.previous;
  return incomplete ? Interest::kNeedsDisk : Interest::kWanted;
}

std::size_t EventBytes(const Change& change, Options options) {
  constexpr std::size_t kFramingBytes = 16;
  return kFramingBytes + change.record.size() + (options.previous ? change.previous.size() : 0);
}

bool Chunk::Add(const Change& change) {
  const std::size_t bytes = EventBytes(change, options_);
  if (changes_.empty() || changes_.back()->id.revision != change.id.revision) {
    if (bytes_ >= full_bytes_) return false;
    revision_bytes_ = 0;
  } else if (options_.split_revisions && revision_bytes_ + bytes > kRevisionPartBytes) {
    return false;
  }
  changes_.push_back(&change);
  bytes_ += bytes;
  revision_bytes_ += bytes;
  return true;
}

}  // namespace watchkv::watch
