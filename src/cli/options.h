// Options that several subcommands have. For the few files that include CLI11.
#pragma once

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "cli/flags.h"

namespace watchkv::cli {

inline CLI::Option* AddDuration(CLI::App& app, const std::string& name,
                                std::chrono::milliseconds& target, const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    absl::Duration duration;
    if (!absl::ParseDuration(text, &duration) || duration < absl::Milliseconds(1) ||
        duration > absl::Hours(24 * 365)) {
      throw CLI::ValidationError(
          name,
          "expected a duration such as 200ms, 5s or 10m (hours are the largest unit), got " + text);
    }
    target = absl::ToChronoMilliseconds(duration);
  };
  return app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(absl::FromChrono(target)));
}

// CLI11's own integers read "010" as eight, and clamp what overflows.
template <typename Integer, typename Target>
CLI::Option* AddNumber(CLI::App& app, const std::string& name, Target& target, Integer least,
                       const std::string& help) {
  const auto parse = [name, least, &target](const std::string& text) {
    Integer number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least) {
      throw CLI::ValidationError(name,
                                 absl::StrCat("expected a number from ", least, " to ",
                                              std::numeric_limits<Integer>::max(), ", got ", text));
    }
    target = number;
  };
  return app.add_option_function<std::string>(name, parse, help)->type_name("N");
}

inline void AddJsonFlag(CLI::App& app, Invocation& invocation) {
  app.add_flag("--json", invocation.json, "Print a JSON object per line");
}

inline CLI::Option* AddText(CLI::App& app, const std::string& name,
                            std::optional<std::string>& target, const std::string& kind,
                            const std::string& help) {
  const auto set = [&target](const std::string& text) { target = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name(kind);
}

inline void AddCredentialFlags(CLI::App& app, AccessFlags& to) {
  for (CLI::Option* option :
       {AddText(app, "--cacert", to.ca_file, "FILE", "Who signed the server's certificate"),
        AddText(app, "--cert", to.cert_file, "FILE", "A client certificate"),
        AddText(app, "--key", to.key_file, "FILE", "Its private key"),
        app.add_flag("--insecure-skip-tls-verify", to.insecure_skip_verify,
                     "Take any server's certificate"),
        AddText(app, "--user", to.user, "NAME[:PASSWORD]", "Log in, or set WATCHKV_USER"),
        AddText(app, "--password", to.password, "TEXT",
                "Or set WATCHKV_PASSWORD; with neither, it is asked for")}) {
    option->group("TLS and login");
  }
}

inline void AddClientFlags(CLI::App& app, Invocation& invocation) {
  AddText(app, "--endpoints", invocation.access.endpoints, "URL[,URL]",
          "The servers, or set WATCHKV_ENDPOINTS")
      ->default_str(invocation.client.endpoints.front());
  AddDuration(app, "--timeout", invocation.client.timeout, "How long to wait for an answer");
  AddJsonFlag(app, invocation);
  AddCredentialFlags(app, invocation.access);
}

// `declare` adds the command's own arguments.
template <typename Command>
void AddClientCommand(CLI::App& app, Invocation& invocation, const char* name, const char* summary,
                      const char* examples, void (*declare)(CLI::App&, Command&)) {
  auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, summary)->footer(examples);
  declare(subcommand, *command);
  AddClientFlags(subcommand, invocation);
  subcommand.callback([command, &invocation] { invocation.command = *command; });
}

}  // namespace watchkv::cli
