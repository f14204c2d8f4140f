#include "cli/show/replay_script.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace copyproof::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScript = R"sh(#!/bin/sh
# Runs the pass on this finding's graph again. Exits 1 while the fault is there.
# Arguments go to `copyproof diff`, so --pass CMD or --worker CMD tries another pass. $COPYPROOF names the program.
here=$(CDPATH='' cd -P -- "$(dirname -- "$0")" && pwd)

# Prints the first checkout that has this file: the current folder, the one around the finding, or the one that found it.
checkout_with() {{
  for folder in "$PWD" "$here"/{around} {origin}; do
    [ -e "$folder/$1" ] && printf '%s\n' "$folder" && return
  done
  printf '%s\n' "$PWD"
}}

given=' '
for word; do case $word in --*) given="$given${{word%%=*}} " ;; esac; done
lacks() {{
  for flag; do case $given in *" $flag "*) return 1 ;; esac; done
}}

program={program}
[ -f "$program" ] && [ -x "$program" ] || program=copyproof
{defaults}if lacks --pass --worker --rules; then
  set -- {pass} "$@"
  cd "$(checkout_with {landmark})" || exit 2
fi
exec "${{COPYPROOF:-$program}}" diff --no-save {waive}"$here"/{graph} "$@"
)sh";

// Where a path can start in a word: `--config=PATH` has one too.
std::size_t PathStart(const std::string& word) {
  const std::size_t equals = word.find('=');
  return word.starts_with('/') || equals == word.npos ? 0 : equals + 1;
}

// A path into the checkout no longer names that checkout.
std::string Portable(std::string word, const fs::path& checkout) {
  const std::string prefix = checkout.string() + '/';
  const std::size_t start = PathStart(word);
  if (word.compare(start, prefix.size(), prefix) == 0) word.replace(start, prefix.size(), "./");
  return word;
}

// A shell word for that file, in whichever checkout has it.
std::string Located(const std::string& path, const fs::path& checkout) {
  const std::string portable = path.starts_with('/') ? Portable(path, checkout) : path;
  if (portable.starts_with('/')) return ShellQuoted(portable);
  return fmt::format("\"$(checkout_with {0})\"/{0}", ShellQuoted(portable));
}

// A file that tells a checkout from any other folder: the first that the command names by a relative path.
std::string Landmark(const Words& pass, const std::string& otherwise) {
  for (const std::string& word : pass) {
    const fs::path path = word.substr(PathStart(word));
    if (std::error_code ignored; path.is_relative() && fs::is_regular_file(path, ignored)) return path;
  }
  return otherwise;
}

}  // namespace

std::string ReplayScript(const Replay& replay, const std::string& graph) {
  std::error_code ignored;
  const fs::path checkout = fs::current_path(ignored);
  const fs::path findings = fs::weakly_canonical(checkout / replay.findings, ignored);

  Words pass = replay.pass;
  for (std::string& word : pass) word = Portable(word, checkout);
  const std::string landmark = Landmark(pass, findings.lexically_relative(checkout));
  std::ranges::transform(pass, pass.begin(), ShellQuoted);

  std::string defaults;
  const auto add_default = [&](const std::string& flag, const std::string& word) {
    defaults += fmt::format("lacks {0} && set -- {0} {1} \"$@\"\n", flag, word);
  };
  for (const auto& [flag, value] : replay.defaults) add_default(flag, ShellQuoted(value));
  if (!replay.effects.empty()) add_default("--effects", Located(replay.effects, checkout));

  return fmt::format(
      kScript, fmt::arg("around", ShellQuoted((".." / checkout.lexically_relative(findings)).string())),
      fmt::arg("origin", ShellQuoted(checkout.string())),
      fmt::arg("program", Located(fs::read_symlink("/proc/self/exe", ignored), checkout)),
      fmt::arg("defaults", defaults),
      fmt::arg("pass", replay.pass_flag + ' ' + ShellQuoted(fmt::to_string(fmt::join(pass, " ")))),
      fmt::arg("landmark", ShellQuoted(landmark)),
      fmt::arg("waive", replay.waived.empty() ? "" : "--waive " + ShellQuoted(replay.waived) + ' '),
      fmt::arg("graph", ShellQuoted(graph)));
}

}  // namespace copyproof::cli
