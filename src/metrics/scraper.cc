#include "metrics/scraper.h"

#include "api/errors.h"
#include "metrics/process.h"
#include "metrics/sections.h"

namespace watchkv::metrics {
namespace {

constexpr int kMaxScrapesUnderWay = 32;

}  // namespace

struct Scraper::Round {
  net::EventLoop& asker;
  bool with_observers;
  OnPage done;
  watch::Census census;
  Page page;
};

void Scraper::Scrape(net::EventLoop& loop, bool with_observers, OnPage done) const {
  if (++under_way_ > kMaxScrapesUnderWay) {
    --under_way_;
    return done(api::TooMany("scrapes are under way", kMaxScrapesUnderWay));
  }
  auto round = std::make_unique<Round>(loop, with_observers, std::move(done));
  watch::TakeCensus(
      routers_.front()->context().hubs, [](const auto&...) { return false; },
      [this, round = std::move(round)](const watch::Census& census) mutable {
        round->census = census;
        VisitCoordinator(std::move(round));
      });
}

void Scraper::VisitCoordinator(std::unique_ptr<Round> round) const {
  observe::Coordinator& coordinator = routers_.front()->context().coordinator;
  coordinator.loop().Post([this, &coordinator, round = std::move(round)]() mutable {
    WriteLeasesAndSessions(round->page, coordinator);
    coordinator.DescribeObservers([this, round = std::move(round)](
                                      v1::ListObserversResponse observers) mutable {
      workers_.Submit([this, round = std::move(round), observers = std::move(observers)]() mutable {
        if (round->with_observers) WriteObservers(round->page, observers);
        Complete(std::move(round));
      });
    });
  });
}

void Scraper::Complete(std::unique_ptr<Round> round) const {
  WriteWatchers(round->page, round->census);
  WriteStore(round->page, routers_.front()->context());
  WriteCalls(round->page, routers_);
  WriteProcess(round->page);
  --under_way_;
  net::EventLoop& asker = round->asker;
  asker.Post([round = std::move(round)] { round->done(round->page.Take()); });
}

}  // namespace watchkv::metrics
