#include "cli/man_page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/version.h"

namespace watchkv::cli {
namespace {

constexpr char kManOpening[] = R"(.nr HY 0
.nh
.ad l
.SH NAME
watchkv \- key-value database whose point is the watch
.SH SYNOPSIS
.B watchkv
.I SUBCOMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
.B watchkv
is both a server, which also speaks etcd's v3 API, and its client.
It watches a key or a whole tree: every change, only the latest, in step with the writer,
or as a durable observer that workers share.
.PP
Each flag of
.B serve
can also be a variable, such as ETCD_DATA_DIR for \-\-data\-dir.
.B watchkv serve \-\-help
also lists those of etcd's flags that have no effect or are refused.
)";

constexpr char kManClosing[] = R"(.SH EXIT STATUS
.TP
.B 0
Done
.TP
.B 1
Failed
.TP
.B 2
A mistake on the command line or in the server's settings
.TP
.B 3
A write was sent and got no verdict, so it may have happened
.SH FILES
The Debian package's service, watchkv.service, uses these.
.TP
.I /etc/watchkv/watchkv.yaml
Its settings
.TP
.I /var/lib/watchkv
Its data folder
.SH SEE ALSO
The manual, which begins at
.I share/doc/watchkv/README.md
under the prefix of the installation.
)";

// One line of text, in which roff finds no request and no typography.
std::string RoffLine(const std::string& text) {
  const std::string escaped = absl::StrReplaceAll(
      text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"|", "|\\:"}});
  return absl::StrCat("\\&", escaped, "\n");
}

std::string RoffEntry(const std::string& term, const std::string& about) {
  return absl::StrCat(".TP\n.B\n", RoffLine(term), RoffLine(about));
}

std::string RoffFlag(const Outline::Parameter& flag) {
  return RoffEntry(flag.placeholder.empty() ? flag.name : flag.name + " " + flag.placeholder,
                   flag.about);
}

// Indented lines keep their layout.
std::string RoffExamples(const std::string& examples) {
  std::string roff = ".PP\n";
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(examples, '\n'))) {
    if (line.empty()) {
      roff += ".PP\n";
    } else {
      roff += line.starts_with(' ') ? ".EX\n" + RoffLine(line) + ".EE\n" : RoffLine(line);
    }
  }
  return roff;
}

std::string RoffCommands(const Outline& group, const Outline& program) {
  std::string roff;
  for (const Outline& command : group.subcommands) {
    absl::StrAppend(&roff, ".SS\n", RoffLine(command.usage), RoffLine(command.summary + "."));
    for (const auto& argument : command.arguments) roff += RoffEntry(argument.name, argument.about);
    for (const auto& flag : command.flags) {
      if (std::ranges::count(program.flags, flag) == 0) roff += RoffFlag(flag);
    }
    if (!command.examples.empty() && command.examples != group.examples) {
      roff += RoffExamples(command.examples);
    }
    roff += RoffCommands(command, program);
  }
  return roff;
}

}  // namespace

std::string ManPage(const Outline& program) {
  std::string roff = absl::StrCat(R"(.TH WATCHKV 1 "" "watchkv )", kRelease, "\"\n", kManOpening,
                                  RoffExamples(program.examples), ".SH OPTIONS\n",
                                  "A subcommand that talks to a server takes these too.\n");
  for (const auto& flag : program.flags) roff += RoffFlag(flag);
  return absl::StrCat(roff, ".SH SUBCOMMANDS\n", RoffCommands(program, program), kManClosing);
}

}  // namespace watchkv::cli
