#include "fuzz/differential/words.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

namespace copyproof {
namespace {

bool IsOneOf(char c, std::string_view characters) { return characters.find(c) != std::string_view::npos; }

bool Escapes(char quote, char next) { return quote == '\0' || (quote == '"' && IsOneOf(next, "\"\\$`")); }

}  // namespace

Expected<Words> SplitWords(std::string_view command) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    if (quote == '\0' && IsOneOf(c, " \t\r\n")) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && at + 1 < command.size() && Escapes(quote, command[at + 1])) {
      words.back() += command[++at];
    } else if (quote == '\0' && IsOneOf(c, "'\"")) {
      quote = c;
    } else if (c == quote) {
      quote = '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != '\0') return Fail(fmt::format("the command has a {} that is never closed", quote));
  if (words.empty()) return Fail("the command is empty");
  return words;
}

Words Substitute(const Words& words, const std::map<std::string, std::string>& values) {
  Words filled;
  for (std::string_view rest : words) {
    std::string& word = filled.emplace_back();
    while (!rest.empty()) {
      const auto match =
          std::ranges::find_if(values, [&](const auto& value) { return rest.starts_with(value.first); });
      word += match == values.end() ? rest.substr(0, 1) : match->second;
      rest.remove_prefix(match == values.end() ? 1 : match->first.size());
    }
  }
  return filled;
}

std::string ShellQuoted(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || IsOneOf(static_cast<char>(c), "-_./,:+@");
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace copyproof
