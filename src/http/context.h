#pragma once

#include "api/router.h"
#include "http/guard.h"
#include "metrics/scraper.h"

namespace watchkv::http {

// What the routes of one network thread work with.
struct Context {
  net::EventLoop& loop;
  api::Router& methods;
  // Converts messages that would hold up the loop. An exchange has at most two jobs there.
  WorkerPool& transcoders;
  const Guard& guard;
  const metrics::Scraper& scraper;
  bool gateway_enabled;
};

}  // namespace watchkv::http
