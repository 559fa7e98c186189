#pragma once

#include "state/range.h"

namespace watchkv::state {

// Answers a range in key order piece by piece, holding nothing but its place in between.
class RangePager {
 public:
  explicit RangePager(etcdserverpb::RangeRequest request);

  // The next piece. Only the last has `more` and `count`, and should get a header.
  // After an error it is where it was.
  Result<Reply> Next(store::Reader& reader);
  bool done() const { return done_; }

 private:
  etcdserverpb::RangeRequest request_;
  KeyRange rest_;
  std::int64_t sent_ = 0;
  // The store's revision at the first piece; zero before it.
  store::Revision first_revision_ = 0;
  bool done_ = false;
};

}  // namespace watchkv::state
