#include "bench/kv_loads.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

template <typename Kind, typename... Arguments>
Result MeasureReads(const Settings& settings, Shape shape, Arguments... arguments) {
  Trial trial(settings, settings.keys(), 256);
  Fill(trial);
  return Kind(trial, shape, arguments...).Measure();
}

}  // namespace

std::vector<Workload> ReadWorkloads() {
  return {
      {"get",
       "Linearizable gets of random keys out of 100,000, with values of 256 B; 256 in\n"
       "flight on 16 connections.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings, kBusy); }},
      {"page",
       "Random pages of 500 out of those keys, with values and the exact count of the\n"
       "rest; 4 in flight on 4 connections. An operation is a page.",
       [](const Settings& settings) {
         return MeasureReads<Pages>(settings, {.in_flight = 4, .connections = 4}, 500);
       }},
      {"http-get", "As get, through the JSON gateway on 64 HTTP/1.1 keep-alive connections.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings, kBusyGateway); }},
      {"http-range",
       "As page, but of 10,000 keys (about 5 MB of JSON), through the gateway on one\n"
       "connection. Latency includes decoding and checking the reply: see client/op.",
       [](const Settings& settings) {
         return MeasureReads<Pages>(settings, {.in_flight = 1, .protocol = Shape::kGateway},
                                    settings.keys() / 10);
       }},
      {"tls-get", "As get, with TLS and authentication as in tls-put.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings.Secured(), kBusy); }},
      {"3-get", "As get, on three members with the connections spread over them.",
       [](const Settings& settings) { return MeasureReads<Gets>(settings.OnThree(), kBusy); }},
  };
}

}  // namespace watchkv::bench
