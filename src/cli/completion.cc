#include "cli/completion.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <vector>

namespace watchkv::cli {
namespace {

// COMP_WORDS would be cut at each = and :, so this splits the line itself.
constexpr char kBashScript[] = R"script(_watchkv() {
  local line=${COMP_LINE:0:COMP_POINT} words offer
  # shellcheck disable=SC2162 # A backslash keeps a space in its word.
  read -a words <<<"$line"
  [[ $line == *[^\\][[:space:]] ]] && words+=("")
  COMPREPLY=()
  while IFS=$'\t' read -r offer _; do
    case $offer in
      :files) compopt -o default ;;
      :folders) compopt -o dirnames ;;
      *) COMPREPLY+=("$offer") ;;
    esac
  done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _watchkv watchkv
)script";

constexpr char kZshScript[] = R"script(#compdef watchkv
_watchkv() {
  local -a offers
  offers=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  compset -P 1 '--[^=]#='
  case $offers[1] in
    :files) _files ;;
    :folders) _files -/ ;;
    *)
      offers=(${${offers%$'\t'}/$'\t'/:})
      _describe watchkv offers
      ;;
  esac
}
# It is either loaded from $fpath or sourced.
if [[ $funcstack[1] == _watchkv ]]; then _watchkv "$@"; else compdef _watchkv watchkv; fi
)script";

constexpr char kFishScript[] = R"script(function __watchkv_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $words[1])
    set -l offers ($program __complete $words[2..] "$word" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l value (string replace -r -- '^--[^=]*=' '' "$word")
    switch "$offers[1]"
        case :files
            set offers (__fish_complete_path "$value")
        case :folders
            set offers (__fish_complete_directories "$value")
    end
    string join \n -- "$flag"$offers
end
complete -c watchkv -f -a '(__watchkv_complete)'
)script";

// Where the words before the cursor leave off.
struct Place {
  const Outline* command;
  std::size_t arguments_given = 0;
  // The flag whose value comes next.
  const Outline::Parameter* open_flag = nullptr;
  bool past_flags = false;
};

template <typename Named>
const Named* FindNamed(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found == all.end() ? nullptr : &*found;
}

Place PlaceAfter(const Outline& program, std::span<const std::string> words) {
  Place place{&program};
  for (const std::string& word : words) {
    if (place.open_flag != nullptr) {
      place.open_flag = nullptr;
    } else if (!place.past_flags && word.starts_with('-')) {
      const Outline::Parameter* flag = FindNamed(place.command->flags, word);
      if (flag != nullptr && !flag->placeholder.empty()) place.open_flag = flag;
      place.past_flags = word == "--";
    } else if (const Outline* inner = FindNamed(place.command->subcommands, word)) {
      place.command = inner;
    } else {
      ++place.arguments_given;
    }
  }
  return place;
}

std::string Offer(const std::string& word, const std::string& meaning, std::string_view typed) {
  return word.starts_with(typed) ? absl::StrCat(word, "\t", meaning, "\n") : "";
}

std::string OfferValues(const Outline::Parameter* parameter, std::string_view typed) {
  if (parameter == nullptr) return "";
  if (parameter->placeholder == "FILE") return ":files\n";
  if (parameter->placeholder == "DIR") return ":folders\n";
  const std::vector<std::string> choices = absl::StrSplit(parameter->placeholder, '|');
  if (choices.size() == 1) return "";
  std::string offers;
  for (const std::string& choice : choices) offers += Offer(choice, "", typed);
  return offers;
}

std::string OfferFlags(const Outline& command, std::string_view typed) {
  if (const std::size_t equals = typed.find('='); equals != typed.npos) {
    return OfferValues(FindNamed(command.flags, typed.substr(0, equals)), typed.substr(equals + 1));
  }
  std::string offers;
  for (const auto& flag : command.flags) offers += Offer(flag.name, flag.about, typed);
  return offers;
}

}  // namespace

std::optional<std::string> CompletionScript(std::string_view shell) {
  if (shell == "bash") return kBashScript;
  if (shell == "zsh") return kZshScript;
  if (shell == "fish") return kFishScript;
  return std::nullopt;
}

std::string Completions(const Outline& program, std::span<const std::string> words) {
  if (words.empty()) return "";
  const std::string& typed = words.back();
  const Place place = PlaceAfter(program, words.first(words.size() - 1));
  const Outline& command = *place.command;
  if (place.open_flag != nullptr) return OfferValues(place.open_flag, typed);
  if (!place.past_flags && typed.starts_with('-')) return OfferFlags(command, typed);
  if (place.arguments_given < command.arguments.size()) {
    return OfferValues(&command.arguments[place.arguments_given], typed);
  }
  // The program that a watch or a worker runs, and its own words.
  if (place.past_flags) return ":files\n";
  if (command.subcommands.empty()) return OfferFlags(command, typed);
  if (place.arguments_given > 0) return "";
  std::string offers;
  for (const Outline& each : command.subcommands) offers += Offer(each.name, each.summary, typed);
  return offers;
}

}  // namespace watchkv::cli
