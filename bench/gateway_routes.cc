// Protobuf's own JSON conversion is so slow that a workload would measure the generator.
#include "bench/gateway_routes.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <boost/json/src.hpp>

#include "bench/system.h"
#include "etcd/kv.pb.h"

namespace watchkv::bench {
namespace {

namespace json = boost::json;

absl::string_view Text(const json::value& value) {
  const json::string& text = value.as_string();
  return {text.data(), text.size()};
}

// The gateway writes 64-bit integers as strings, and leaves zero out.
std::int64_t Integer(const json::value& object, const char* name) {
  const json::value* field = object.as_object().if_contains(name);
  std::int64_t number = 0;
  if (field != nullptr && !absl::SimpleAtoi(Text(*field), &number)) {
    Fail("the {} of a reply is not an integer", name);
  }
  return number;
}

void ReadBytes(const json::value& object, const char* name, std::string* out) {
  if (!absl::Base64Unescape(Text(object.at(name)), out)) {
    Fail("the {} of a reply is not base64", name);
  }
}

std::string PutToJson(const Message& request) {
  const auto& put = static_cast<const etcdserverpb::PutRequest&>(request);
  return json::serialize(json::object{{"key", absl::Base64Escape(put.key())},
                                      {"value", absl::Base64Escape(put.value())}});
}

std::string PutFromJson(std::string_view text) {
  etcdserverpb::PutResponse reply;
  reply.mutable_header()->set_revision(Integer(json::parse(text).at("header"), "revision"));
  return reply.SerializeAsString();
}

std::string RangeToJson(const Message& request) {
  const auto& range = static_cast<const etcdserverpb::RangeRequest&>(request);
  json::object object{{"key", absl::Base64Escape(range.key())}};
  if (!range.range_end().empty()) object["range_end"] = absl::Base64Escape(range.range_end());
  if (range.limit() != 0) object["limit"] = range.limit();
  return json::serialize(object);
}

std::string RangeFromJson(std::string_view text) {
  json::monotonic_resource memory;
  const json::value root = json::parse(text, &memory);
  etcdserverpb::RangeResponse reply;
  reply.mutable_header()->set_revision(Integer(root.at("header"), "revision"));
  reply.set_count(Integer(root, "count"));
  if (const auto* more = root.as_object().if_contains("more")) reply.set_more(more->as_bool());
  if (const auto* kvs = root.as_object().if_contains("kvs")) {
    for (const json::value& object : kvs->as_array()) {
      mvccpb::KeyValue& kv = *reply.add_kvs();
      ReadBytes(object, "key", kv.mutable_key());
      ReadBytes(object, "value", kv.mutable_value());
      kv.set_mod_revision(Integer(object, "mod_revision"));
    }
  }
  return reply.SerializeAsString();
}

constexpr GatewayRoute kPut{"/v3/kv/put", PutToJson, PutFromJson};
constexpr GatewayRoute kRange{"/v3/kv/range", RangeToJson, RangeFromJson};

}  // namespace

const GatewayRoute& FindGatewayRoute(std::string_view method) {
  if (method == kPutMethod) return kPut;
  if (method == kRangeMethod) return kRange;
  Fail("the benchmark cannot call {} through the gateway", method);
}

}  // namespace watchkv::bench
