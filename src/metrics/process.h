#pragma once

#include "metrics/page.h"

namespace watchkv::metrics {

// What Prometheus's own client libraries say about a process. Takes longer with many open files.
void WriteProcess(Page& page);

}  // namespace watchkv::metrics
