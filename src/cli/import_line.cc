#include "cli/import_line.h"

#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

namespace watchkv::cli {
namespace {

using Json = nlohmann::json;

// As events rather than a document, which would silently keep the last of two equal fields.
class LineParser final : public nlohmann::json_sax<Json> {
 public:
  absl::StatusOr<ImportedKey> Parse(std::string_view line) {
    // The library would take it for the end of the text.
    if (line.find('\0') != std::string_view::npos) {
      Refuse("it has a NUL byte; is the file UTF-16? It must be UTF-8");
    } else if (Json::sax_parse(line.begin(), line.end(), this)) {
      if (!key_) Refuse("it has no \"key\"");
      if (key_ == "") Refuse("its key is empty");
      if (!value_) Refuse("it has no \"value\"");
    }
    if (!error_.ok()) return error_;
    return ImportedKey{*std::move(key_), *std::move(value_), leased_};
  }

  bool start_object(std::size_t) override { return !std::exchange(begun_, true) || Other(); }
  bool end_object() override { return true; }

  bool key(std::string& name) override {
    field_ = name;
    const absl::string_view stem = absl::StripSuffix(name, "_base64");
    target_ = stem == "key" ? &key_ : stem == "value" ? &value_ : nullptr;
    if (target_) return !*target_ || Refuse(fmt::format("it has two {}s", std::string(stem)));
    // The store gives these itself.
    if (name == "revision" || name == "create_revision" || name == "version") return true;
    return name == "lease" || Refuse(fmt::format("\"{:.64}\" is not a field of a key", name));
  }

  bool string(std::string& text) override {
    if (!target_) return Ignore(text != "0" && !text.empty());
    if (field_.ends_with("_base64")) {
      return absl::Base64Unescape(text, &target_->emplace()) ||
             Refuse(fmt::format("\"{}\" is not base64", field_));
    }
    *target_ = std::move(text);
    return true;
  }

  bool number_integer(std::int64_t number) override { return Ignore(number != 0); }
  bool number_unsigned(std::uint64_t number) override { return Ignore(number != 0); }
  bool number_float(double number, const std::string&) override { return Ignore(number != 0); }
  bool null() override { return Ignore(false); }
  bool boolean(bool) override { return Other(); }
  bool binary(Json::binary_t&) override { return Other(); }
  bool start_array(std::size_t) override { return Other(); }
  bool end_array() override { return Other(); }

  bool parse_error(std::size_t column, const std::string&, const Json::exception& error) override {
    // The library's words, between its own position and its quotation of the line.
    std::string_view why = error.what();
    if (const std::size_t dash = why.find(" - "); dash != why.npos) why.remove_prefix(dash + 3);
    return Refuse(fmt::format("it is not JSON at byte {}: {:.200}", column,
                              why.substr(0, why.find("; last read"))));
  }

 private:
  // For a number or the like, which only the fields that are not imported may be.
  bool Ignore(bool nonzero) {
    if (!begun_ || target_) return Other();
    leased_ = leased_ || (nonzero && field_ == "lease");
    return true;
  }

  bool Other() {
    if (!begun_) return Refuse(R"(it must be one object, such as {"key":"/a","value":"1"})");
    return Refuse(fmt::format("\"{}\" must be a {}", field_, target_ ? "string" : "number"));
  }

  bool Refuse(const std::string& why) {
    error_.Update(absl::InvalidArgumentError(why));
    return false;
  }

  bool begun_ = false;
  std::string field_;
  std::optional<std::string>* target_ = nullptr;
  std::optional<std::string> key_;
  std::optional<std::string> value_;
  bool leased_ = false;
  absl::Status error_;
};

}  // namespace

absl::StatusOr<ImportedKey> ParseImportLine(std::string_view line) {
  return LineParser().Parse(line);
}

}  // namespace watchkv::cli
