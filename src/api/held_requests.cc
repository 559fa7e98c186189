#include "api/held_requests.h"

#include "api/errors.h"
#include "api/while_open.h"

namespace watchkv::api {

bool HeldRequests::full() const {
  constexpr std::size_t kMostHeld = 1024;
  return held_.size() >= kMostHeld;
}

void HeldRequests::Add(std::string_view encoded, Freshness freshness) {
  if (const absl::Status room = call_.Keep(encoded.size()); !room.ok()) return call_.Finish(room);
  if (context_.standing.cut_off) {
    if (freshness == Freshness::kRequired)
      return call_.Finish(ForClient(Refuse(Refusal::kNoLeader)));
    freshness = Freshness::kAsItIs;
  }
  const std::size_t number = released_ + held_.size();
  held_.push_back({std::string(encoded), freshness == Freshness::kAsItIs});
  if (full()) call_.PauseReading();
  if (held_.back().ready) return ReleaseReady();
  context_.proposer.AwaitFresh(
      WhileOpen(call_, [this, number, freshness](const absl::Status& fresh) {
        if (!fresh.ok() && freshness == Freshness::kRequired) return call_.Finish(ForClient(fresh));
        held_[number - released_].ready = true;
        ReleaseReady();
      }));
}

void HeldRequests::SetPaused(bool paused) {
  paused_ = paused;
  paused ? call_.PauseReading() : ReleaseReady();
}

void HeldRequests::ReleaseReady() {
  if (std::exchange(releasing_, true)) return;
  while (!paused_ && !held_.empty() && held_.front().ready && call_.open()) {
    const std::string encoded = std::move(held_.front().encoded);
    held_.pop_front();
    ++released_;
    call_.Release(encoded.size());
    release_(encoded);
  }
  releasing_ = false;
  if (!paused_ && !full()) call_.ResumeReading();
}

}  // namespace watchkv::api
