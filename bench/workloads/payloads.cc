// Large values, and long streams of JSON.
#include <absl/strings/escaping.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <string>

#include "bench/kv_loads.h"
#include "bench/steps.h"
#include "bench/text_tree.h"
#include "bench/workloads/workloads.h"

namespace watchkv::bench {
namespace {

Result MeasureValues(const Settings& settings) {
  constexpr std::uint32_t kMostWords = (1 << 20) / 8;
  Trial trial(settings, 16, 8 * std::min(settings.Scaled(kMostWords), kMostWords));
  Fill(trial);
  constexpr Shape kGrpc{.in_flight = 1, .connections = 1};
  constexpr Shape kJson{.in_flight = 1, .protocol = Shape::kGateway};
  Result result = Gets(trial, kGrpc).Measure();
  const auto time = [&](std::string_view label, Load&& load) {
    result.extras.push_back(TimeRepeated(settings, label, [&] { load.Run(1); }));
  };
  time("put", Puts(trial, kGrpc));
  time("JSON put", Puts(trial, kJson));
  time("JSON get", Gets(trial, kJson));
  trial.CheckTotals();
  return result;
}

// Gives `take` each line of the response, its head included, until it returns false. HTTP/1.0 has
// no chunks to undo.
void ReadHttpLines(Trial& trial, std::string_view method_and_target, std::string_view body,
                   const std::function<bool(std::string_view)>& take) {
  const Descriptor socket = trial.server.address().port.Connect();
  const timeval patience{.tv_sec = 60};
  CheckSystem(setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience),
              "setsockopt");
  const std::string request = fmt::format(
      "{} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: "
      "{}\r\n\r\n{}",
      method_and_target, body.size(), body);
  CheckSystem(send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL), "send a request");
  std::array<char, 64 << 10> block;
  for (std::string unread;;) {
    const int size =
        CheckSystem(recv(socket.get(), block.data(), block.size(), 0), "read a stream");
    if (size == 0) Fail("{} ended with {:.300}", method_and_target, unread);
    unread.append(block.data(), size);
    std::size_t start = 0;
    for (std::size_t end = unread.find('\n', unread.size() - size); end != unread.npos;
         end = unread.find('\n', start)) {
      if (!take(std::string_view(unread).substr(start, end - start))) return;
      start = end + 1;
    }
    unread.erase(0, start);
  }
}

Result MeasureJsonStreams(const Settings& settings) {
  Trial trial(settings, settings.Scaled(1'000'000), 128);
  const TextTree tree(trial);
  const auto read_events = [&](std::string_view start) {
    std::uint32_t next = 0;
    ReadHttpLines(trial, fmt::format("GET /watchkv/v1/watch?tree={}&{}", TextTree::kRoot, start),
                  "", [&](std::string_view line) {
                    if (line.starts_with(R"(data: {"type":"put")")) tree.CheckJson(next++, line);
                    return next < tree.size();
                  });
  };
  const auto read_gateway = [&] {
    const std::string request =
        fmt::format(R"({{"create_request":{{"key":"{}","range_end":"AA==","start_revision":1}}}})",
                    absl::Base64Escape(tree.Key(0)));
    std::uint32_t next = 0;
    ReadHttpLines(trial, "POST /v3/watch", request, [&](std::string_view line) {
      const auto take_field = [&line](std::string_view opening) {
        line.remove_prefix(std::min(line.find(opening), line.size()));
        if (line.empty()) return std::string();
        line.remove_prefix(opening.size());
        std::string bytes;
        const std::string_view text = line.substr(0, line.find('"'));
        return absl::Base64Unescape({text.data(), text.size()}, &bytes) ? bytes : "?";
      };
      for (std::string key; !(key = take_field(R"("key":")")).empty();) {
        tree.Check(next++, key, take_field(R"("value":")"));
      }
      return next < tree.size();
    });
  };
  Result result = MeasureOnce(trial, tree.size(), [&] { read_events("from=1"); });
  result.extras = {
      TimeOnce("as a snapshot, each", tree.size(), [&] { read_events("snapshot=true"); }),
      TimeOnce("through /v3/watch, each", tree.size(), read_gateway)};
  return result;
}

}  // namespace

std::vector<Workload> PayloadWorkloads() {
  return {
      {.name = "values",
       .description = "Gets of values of 1 MiB, one at a time, and then the median time of other\n"
                      "calls, which for JSON includes the generator's own converting.",
       .run_at_sizes = MeasureValues,
       .etcd_too = true},
      {.name = "http-stream",
       .description =
           "An event stream replays 1,000,000 puts of 256 B of text. An operation is an\n"
           "event; latency is that of the whole.",
       .run_at_sizes = MeasureJsonStreams},
  };
}

}  // namespace watchkv::bench
