#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "api/router.h"

namespace watchkv::metrics {

// Makes the /metrics page. Each thread keeps its own counts, so that counting takes no lock, and
// a scrape visits the loops in turn. Safe to share between threads once they have started.
class Scraper {
 public:
  using OnPage = absl::AnyInvocable<void(Result<std::string>)>;

  // The slow parts run on `workers`.
  explicit Scraper(WorkerPool& workers) : workers_(workers) {}

  // Once for each loop, before it runs.
  void Add(const api::Router& router) { routers_.push_back(&router); }

  // `done` runs on `loop`.
  void Scrape(net::EventLoop& loop, bool with_observers, OnPage done) const;

 private:
  struct Round;

  void VisitCoordinator(std::unique_ptr<Round> round) const;
  void Complete(std::unique_ptr<Round> round) const;

  WorkerPool& workers_;
  std::vector<const api::Router*> routers_;
  mutable std::atomic<int> under_way_ = 0;
};

}  // namespace watchkv::metrics
