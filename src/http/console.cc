#include "http/console.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "console/files.h"

namespace watchkv::http {
namespace {

// Trusted types make the browser refuse innerHTML and its kin, so data cannot become markup.
constexpr std::string_view kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view MediaTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

// Empty if the path is not within this edition.
std::string_view ConsoleFileAt(std::string_view path) {
  const std::string folder = fmt::format("/ui/{}/", console::Edition());
  return path.starts_with(folder) ? path.substr(folder.size()) : std::string_view();
}

}  // namespace

bool IsConsolePath(std::string_view path) { return path == "/ui" || path.starts_with("/ui/"); }

void AnswerConsole(net::Exchange& exchange, std::string_view path) {
  const bool is_front = path == "/ui" || path == "/ui/";
  const auto files = console::Files();
  const auto file =
      std::ranges::find(files, is_front ? "index.html" : ConsoleFileAt(path), &console::File::name);
  if (file == files.end()) {
    return exchange.Respond(404, net::kPlainText, "the console has no such file; open /ui\n");
  }
  // Only the front page's address outlasts an upgrade, so a browser never mixes two editions.
  exchange.AddHeader("Cache-Control", is_front ? "no-cache" : "max-age=31536000, immutable");
  exchange.AddHeader("Content-Security-Policy", kConsolePolicy);
  exchange.AddHeader("Referrer-Policy", "same-origin");
  exchange.Respond(200, MediaTypeOf(file->name), std::string(file->content));
}

}  // namespace watchkv::http
