#include "net/lane.h"

namespace watchkv::net {

void Lane::Submit(Job job) {
  out_ < kMaxJobsOut ? SendOut(std::move(job)) : waiting_.push_back(std::move(job));
}

void Lane::SendOut(Job job) {
  ++out_;
  pool_.Submit([this, job = std::move(job)]() mutable {
    loop_.Post([this, finish = job()]() mutable {
      --out_;
      if (!waiting_.empty()) {
        SendOut(std::move(waiting_.front()));
        waiting_.pop_front();
      }
      finish();
    });
  });
}

}  // namespace watchkv::net
