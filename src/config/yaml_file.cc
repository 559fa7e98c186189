// Turns the keys and values of etcd's configuration file into those of its flags.
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

#include "base/log.h"
#include "config/sources.h"

namespace watchkv::config {
namespace {

constexpr std::size_t kMaxFileBytes = 1 << 20;

// The flag behind each key that is not simply a flag's name. A section has none.
const std::map<std::string, std::string>& NestedKeys() {
  static const auto keys = [] {
    std::map<std::string, std::string> made{
        {"client-transport-security", ""},
        {"client-transport-security.allowed-cn", "client-cert-allowed-cn"},
        {"client-transport-security.allowed-hostname", "client-cert-allowed-hostname"},
        {"client-transport-security.skip-client-san-verification", "skip-client-san-verification"},
        {"peer-transport-security", ""},
        {"peer-transport-security.allowed-cn", "peer-cert-allowed-cn"},
        {"peer-transport-security.allowed-hostname", "peer-cert-allowed-hostname"},
        {"peer-transport-security.skip-client-san-verification",
         "peer-skip-client-san-verification"},
        {"socket-options", ""},
        {"socket-options.reuse-port", "socket-reuse-port"},
        {"socket-options.reuse-address", "socket-reuse-address"},
        {"experimental-snapshot-catch-up-entries", "snapshot-catchup-entries"},
        {"discovery-config", ""},
        {"discovery-config.token", "discovery-token"},
        {"discovery-config.client", ""},
        {"discovery-config.client.secure", ""},
        {"discovery-config.client.auth", ""},
        {"discovery-config.client.auth.username", "discovery-user"},
        {"discovery-config.client.auth.password", "discovery-password"},
    };
    const auto add = [&made](const std::string& section, const std::string& flag_prefix,
                             std::initializer_list<const char*> names) {
      for (const char* name : names) made.emplace(section + name, flag_prefix + name);
    };
    const auto tls = {"cert-file",       "key-file", "client-cert-file", "client-key-file",
                      "trusted-ca-file", "auto-tls", "client-cert-auth"};
    add("client-transport-security.", "", tls);
    add("peer-transport-security.", "peer-", tls);
    add("discovery-config.client.", "discovery-",
        {"endpoints", "request-timeout", "dial-timeout", "keepalive-time", "keepalive-timeout"});
    add("discovery-config.client.secure.", "discovery-",
        {"cert", "key", "cacert", "insecure-transport", "insecure-skip-tls-verify"});
    return made;
  }();
  return keys;
}

// YAML has more spellings than flags do: `yes`, `8e9`, and nanoseconds for a duration.
std::string ScalarText(const YAML::Node& node, Type::Kind kind) {
  const std::string& text = node.Scalar();
  if (bool on = false; kind == Type::kBool && YAML::convert<bool>::decode(node, on)) {
    return on ? "true" : "false";
  }
  double number = 0;
  if ((kind != Type::kNumber && kind != Type::kSize && kind != Type::kDuration) ||
      !absl::SimpleAtod(text, &number) || number != std::trunc(number)) {
    return text;
  }
  const bool is_float = text.find_first_of("xX") == std::string::npos &&
                        text.find_first_of(".eE") != std::string::npos;
  return (is_float ? fmt::format("{:.0f}", number) : text) + (kind == Type::kDuration ? "ns" : "");
}

Result<std::string> TextOf(const YAML::Node& node, const Setting& setting) {
  const Type::Kind kind = setting.flag->type.kind;
  if (node.IsScalar()) return ScalarText(node, kind);
  if (kind != Type::kList && kind != Type::kUrls && kind != Type::kFeatureGates) {
    return setting.Fault("expected a single value");
  }
  if (!node.IsSequence()) return setting.Fault("expected a list");
  List items;
  for (const YAML::Node& item : node) {
    if (!item.IsScalar() || item.Scalar().find(',') != std::string::npos) {
      return setting.Fault("expected each item to be one value, without commas");
    }
    items.push_back(item.Scalar());
  }
  return fmt::format("{}", fmt::join(items, ","));
}

// At a stray comma, yaml-cpp finds empty documents without end. This throws there instead.
class StallDetector final : public YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Name = const std::string&;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(Mark mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "a stray character");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Name, YAML::anchor_t, Name) override {}
  void OnSequenceStart(Mark, Name, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Name, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  int last_start_ = -1;
};

std::vector<YAML::Node> LoadDocuments(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  StallDetector detector;
  while (parser.HandleNextDocument(detector)) continue;
  return YAML::LoadAll(text);
}

// The library's messages do not name these, and an editor does not show them.
const char* HintAtInvisibles(std::string_view text) {
  if (text.find("\u00a0") != text.npos) return "; the file has a no-break space";
  return text.find("\n\t") != text.npos ? "; indent with spaces, not tabs" : "";
}

class Reader {
 public:
  explicit Reader(std::string path) : path_(std::move(path)) {}

  Result<Settings> Read(const std::string& text) try {
    bool seen = false;
    for (const YAML::Node& document : LoadDocuments(text)) {
      if (document.IsNull()) continue;
      if (std::exchange(seen, true)) return Fault(document.Mark(), "a second YAML document");
      WATCHKV_RETURN_IF_ERROR(ReadSection(document, ""));
    }
    return settings_;
  } catch (const YAML::Exception& error) {
    return Fault(error.mark, "not valid YAML: " + error.msg + HintAtInvisibles(text));
  }

 private:
  std::string Place(const YAML::Mark& mark) const {
    return fmt::format("{} line {}", Quoted(path_), mark.line + 1);
  }

  absl::Status Fault(const YAML::Mark& mark, std::string_view why) const {
    return absl::InvalidArgumentError(fmt::format("{}: {}", Place(mark), why));
  }

  absl::Status ReadSection(const YAML::Node& section, const std::string& prefix) {
    if (section.IsNull()) return absl::OkStatus();
    if (!section.IsMap()) return Fault(section.Mark(), "expected `key: value` lines");
    for (const auto& entry : section) {
      WATCHKV_RETURN_IF_ERROR(
          ReadEntry(prefix + entry.first.Scalar(), entry.first.Mark(), entry.second));
    }
    return absl::OkStatus();
  }

  absl::Status ReadEntry(const std::string& key, const YAML::Mark& mark, const YAML::Node& value) {
    if (const auto [first, fresh] = lines_.emplace(key, mark.line + 1); !fresh) {
      return Fault(mark, fmt::format("{} is also on line {}", key, first->second));
    }
    const auto nested = NestedKeys().find(key);
    const bool is_nested = nested != NestedKeys().end();
    if (is_nested && nested->second.empty()) return ReadSection(value, key + ".");
    Setting setting{FindFlag(is_nested ? nested->second : key), "",
                    fmt::format("{} ({})", key, Place(mark))};
    if (setting.flag == nullptr || key == "config-file" || key == "version") {
      return Fault(mark, "unknown key " + Quoted(key));
    }
    if (value.IsNull() || (value.IsScalar() && value.Scalar().empty())) return absl::OkStatus();
    WATCHKV_ASSIGN_OR_RETURN(setting.text, TextOf(value, setting));
    const Setting* other = Find(settings_, setting.flag->name);
    if (other != nullptr && setting.flag->treatment == Flag::kImplemented) {
      return setting.Fault("already set by " + other->origin);
    }
    settings_.push_back(std::move(setting));
    return absl::OkStatus();
  }

  const std::string path_;
  std::map<std::string, int> lines_;
  Settings settings_;
};

}  // namespace

Result<Settings> ReadFile(const std::string& path) {
  std::string text(kMaxFileBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), std::ssize(text));
  if (file.good()) return absl::InvalidArgumentError(Quoted(path) + " is larger than 1 MiB");
  if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read " + Quoted(path));
  text.resize(file.gcount());
  // YAML lets a bare CR end a line, but yaml-cpp would take such a file for one long comment.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return Reader(path).Read(text);
}

}  // namespace watchkv::config
