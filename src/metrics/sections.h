// The parts of /metrics. docs/metrics.md lists them for users.
#pragma once

#include <span>

#include "api/router.h"
#include "metrics/page.h"

namespace watchkv::metrics {

// These two are safe from any thread.
void WriteCalls(Page& page, std::span<const api::Router* const> routers);
void WriteStore(Page& page, const api::Context& context);

void WriteWatchers(Page& page, const watch::Census& census);
// On the coordinator's loop.
void WriteLeasesAndSessions(Page& page, observe::Coordinator& coordinator);
void WriteObservers(Page& page, const v1::ListObserversResponse& list);

}  // namespace watchkv::metrics
