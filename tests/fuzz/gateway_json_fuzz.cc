// From a request's body, however it arrives, to its method's messages and back to JSON.
// Input: how to cut | the method's path | newline | the body
// Needs: http
#include <google/protobuf/descriptor.h>

#include "http/gateway.h"
#include "http/json.h"
#include "http/json_splitter.h"
#include "target.h"

namespace watchkv::fuzz {
namespace {

struct SplitBody {
  bool operator==(const SplitBody&) const = default;

  std::vector<std::string> objects;
  absl::Status status;
};

SplitBody SplitJson(std::string_view body, unsigned char pattern) {
  constexpr std::size_t kLimit = 2000;
  http::JsonSplitter splitter(kLimit);
  SplitBody split;
  for (const auto& piece : Cut(body, pattern)) {
    splitter.Append(ViewOf(piece));
    auto object = splitter.Next();
    for (; object.ok() && *object; object = splitter.Next()) {
      WATCHKV_CHECK((*object)->size() <= kLimit && (*object)->starts_with('{'));
      split.objects.push_back(**object);
    }
    split.status = object.status();
    if (!object.ok()) break;
  }
  return split;
}

bool RunJson(std::string_view input) {
  const unsigned char pattern = TakeByte(input);
  const api::Method* method = http::MethodAt(TakeUntil(input, '\n'));
  if (method == nullptr) return false;
  const SplitBody split = SplitJson(input, 0);
  WATCHKV_CHECK(SplitJson(input, pattern) == split);

  const auto& type = *method->descriptor->input_type();
  for (const std::string& object : split.objects) {
    const Result<std::string> message = http::FromJson(type, object);
    if (!message.ok()) {
      // The reason quotes the request, and goes out as JSON.
      WATCHKV_CHECK(http::JsonString(std::string(message.status().message())).ends_with('"'));
      return false;
    }
    const Result<std::string> printed = http::ToJson(type, *message);
    WATCHKV_CHECK(printed.ok());
    WATCHKV_CHECK(http::FromJson(type, *printed) == message);
  }
  return split.status.ok() && !split.objects.empty();
}

const Target kJsonTarget("gateway_json", RunJson, [] {
  const auto seed = [](const std::string& path, const std::string& body) {
    return "\7" + path + "\n" + body;
  };
  Seeds seeds{
      seed("/v3/kv/put", R"({"key":"YQ==","value":"","lease":"7","unknown":["}\"",{}]})"),
      seed("/v3/kv/txn", R"({"compare":[{"target":"CREATE","createRevision":1e2}],)"
                         R"("success":[{"request_txn":{"failure":[{"request_range":{}}]}}]})"),
      seed("/v3/watch", R"({"create_request":{"filters":["NOPUT",1]}} {"progress_request":{}})"),
      seed("/watchkv/v1/watch", R"({"selectors":[{"tree":{"depth":1}}],"resume":null})")};
  for (const api::Method& method : api::AllMethods()) {
    if (!method.http_paths.empty()) seeds.push_back(seed(std::string(method.http_paths[0]), "{}"));
  }
  return seeds;
});

}  // namespace
}  // namespace watchkv::fuzz
