// The calls of each method, under the names that gRPC's Go middleware gives them.
#include <google/protobuf/descriptor.h>

#include "metrics/sections.h"

namespace watchkv::metrics {
namespace {

using enum Page::Type;
using net::MethodStats;

constexpr std::array<std::string_view, MethodStats::kCodes> kCodeNames{
    "OK",       "Canceled",       "Unknown",          "InvalidArgument",   "DeadlineExceeded",
    "NotFound", "AlreadyExists",  "PermissionDenied", "ResourceExhausted", "FailedPrecondition",
    "Aborted",  "OutOfRange",     "Unimplemented",    "Internal",          "Unavailable",
    "DataLoss", "Unauthenticated"};

// One method, on every loop.
struct Row {
  double Sum(auto counter_of) const {
    std::uint64_t sum = 0;
    for (const MethodStats* part : parts) sum += std::invoke(counter_of, *part).value();
    return static_cast<double>(sum);
  }

  std::string labels;
  bool unary;
  std::vector<const MethodStats*> parts;
};

std::string_view TypeOf(const google::protobuf::MethodDescriptor& method) {
  if (method.client_streaming()) return method.server_streaming() ? "bidi_stream" : "client_stream";
  return method.server_streaming() ? "server_stream" : "unary";
}

std::vector<Row> RowsOf(std::span<const api::Router* const> routers) {
  std::vector<Row> rows;
  for (const api::Method& method : api::AllMethods()) {
    const std::string_view type = TypeOf(*method.descriptor);
    rows.push_back({Label("grpc_method", method.name) + "," +
                        Label("grpc_service", method.service) + "," + Label("grpc_type", type),
                    type == "unary"});
    for (const api::Router* router : routers) rows.back().parts.push_back(&router->stats(method));
  }
  return rows;
}

void WriteOutcomes(Page& page, const std::vector<Row>& rows) {
  page.Begin("grpc_server_handled_total", kCounter, "Calls that have ended, by status.");
  for (const Row& row : rows) {
    // A rate needs the zeros before a first failure, but not for methods that nobody uses.
    const std::size_t codes = row.Sum(&MethodStats::started) > 0 ? kCodeNames.size() : 1;
    for (std::size_t code = 0; code < codes; ++code) {
      page.Sample(Label("grpc_code", kCodeNames[code]) + "," + row.labels,
                  row.Sum([code](const MethodStats& part) -> const Counter& {
                    return part.handled[code];
                  }));
    }
  }
  page.Begin("grpc_server_handling_seconds", kHistogram, "How long unary calls took.");
  for (const Row& row : rows) {
    if (!row.unary || row.Sum(&MethodStats::started) == 0) continue;
    std::vector<const Histogram*> durations;
    durations.reserve(row.parts.size());
    for (const MethodStats* part : row.parts) durations.push_back(&part->durations);
    page.Sample(row.labels, durations);
  }
}

}  // namespace

void WriteCalls(Page& page, std::span<const api::Router* const> routers) {
  const std::vector<Row> rows = RowsOf(routers);
  const auto by_method = [&](const char* name, const char* help, Counter MethodStats::* counter) {
    page.Begin(name, kCounter, help);
    for (const Row& row : rows) page.Sample(row.labels, row.Sum(counter));
  };
  const auto in_all = [&](const char* name, const char* help, Counter MethodStats::* counter) {
    double sum = 0;
    for (const Row& row : rows) sum += row.Sum(counter);
    page.Add(name, kCounter, help, sum);
  };
  by_method("grpc_server_started_total", "Calls begun.", &MethodStats::started);
  by_method("grpc_server_msg_received_total", "Requests.", &MethodStats::messages_received);
  by_method("grpc_server_msg_sent_total", "Responses.", &MethodStats::messages_sent);
  in_all("etcd_network_client_grpc_received_bytes_total", "Bytes of requests.",
         &MethodStats::bytes_received);
  in_all("etcd_network_client_grpc_sent_bytes_total", "Bytes of responses.",
         &MethodStats::bytes_sent);
  WriteOutcomes(page, rows);
}

}  // namespace watchkv::metrics
