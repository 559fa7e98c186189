#include "http/json.h"

#include <fmt/core.h>
#include <google/protobuf/arena.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "base/wire.h"

namespace watchkv::http {
namespace {

namespace protobuf = google::protobuf;
using Json = nlohmann::json;

// Converting takes several times the reply's size in memory.
constexpr std::size_t kMaxReplyBytes = 512 << 20;

protobuf::Message& NewMessage(const protobuf::Descriptor& type, protobuf::Arena& arena) {
  return *protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New(&arena);
}

const protobuf::FieldDescriptor* FindField(const protobuf::Descriptor& type,
                                           const std::string& name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->name() == name || type.field(i)->json_name() == name) return type.field(i);
  }
  return nullptr;
}

void DropUnknownFields(const protobuf::Descriptor& type, Json& value) {
  if (value.is_array()) {
    for (Json& element : value) DropUnknownFields(type, element);
  }
  if (!value.is_object()) return;
  for (auto member = value.begin(); member != value.end();) {
    const protobuf::FieldDescriptor* field = FindField(type, member.key());
    if (field && field->message_type()) DropUnknownFields(*field->message_type(), *member);
    member = field ? std::next(member) : value.erase(member);
  }
}

}  // namespace

Result<std::string> FromJson(const protobuf::Descriptor& type, const std::string& json) {
  protobuf::Arena arena;
  protobuf::Message& message = NewMessage(type, arena);
  if (protobuf::util::JsonStringToMessage(json, &message).ok()) return message.SerializeAsString();

  // protobuf's own option to ignore unknown fields also turns an unknown enum name into the
  // default, so that a comparison of "create" would become one of the version.
  Json known;
  try {
    known = Json::parse(json);
  } catch (const Json::exception& error) {
    const std::string_view why = error.what();
    return Invalid(fmt::format("the request is not JSON: {}", why.substr(why.find(' ') + 1)));
  }
  DropUnknownFields(type, known);
  const auto parsed = protobuf::util::JsonStringToMessage(known.dump(), &message);
  if (parsed.ok()) return message.SerializeAsString();
  return Invalid(fmt::format("not a valid {}: {}", type.name(), std::string(parsed.message())));
}

Result<std::string> ToJson(const protobuf::Descriptor& type, std::string_view encoded,
                           std::string_view before, std::string_view after) {
  if (encoded.size() > kMaxReplyBytes) {
    return absl::ResourceExhaustedError(
        fmt::format("watchkv: the reply exceeds {} MiB, the limit for JSON; ask for less at a time",
                    kMaxReplyBytes >> 20));
  }
  // Replies are put together out of order, and protobuf would print their fields as they come.
  protobuf::Arena arena;
  protobuf::Message& message = NewMessage(type, arena);
  protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json(before);
  if (!wire::Parse(encoded, message) ||
      !protobuf::util::MessageToJsonString(message, &json, options).ok()) {
    return absl::InternalError("watchkv: the reply cannot be written as JSON");
  }
  json += after;
  return json;
}

std::string JsonString(const std::string& text) {
  return Json(text).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace watchkv::http
