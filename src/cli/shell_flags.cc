#include "cli/shell_flags.h"

#include "cli/completion.h"
#include "cli/man_page.h"
#include "cli/outline.h"

namespace watchkv::cli {
namespace {

constexpr char kCompletionExamples[] = R"(Examples:
  watchkv completion bash > ~/.local/share/bash-completion/completions/watchkv
  watchkv completion fish > ~/.config/fish/completions/watchkv.fish
  source <(watchkv completion zsh)          in ~/.zshrc, after compinit)";

constexpr char kManExamples[] = R"(Examples:
  watchkv man | man -l -)";

}  // namespace

void AddShellCommands(CLI::App& app, Invocation& to) {
  const auto choose_shell = [&to](const std::string& shell) {
    const std::optional<std::string> script = CompletionScript(shell);
    if (!script) throw CLI::ValidationError("SHELL", "expected bash, zsh or fish, got " + shell);
    to.command = Help{*script};
  };
  app.add_subcommand("completion", "Print a shell's script for tab completion")
      ->footer(kCompletionExamples)
      ->add_option_function<std::string>("SHELL", choose_shell, "bash, zsh or fish")
      ->type_name("bash|zsh|fish")
      ->required();
  app.add_subcommand("man", "Print the man page")->footer(kManExamples)->callback([&app, &to] {
    to.command = Help{ManPage(OutlineOf(app))};
  });
}

}  // namespace watchkv::cli
