// Commands as lists of words. No shell ever sees them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"

namespace copyproof {

using Words = std::vector<std::string>;

// Splits at blanks, with a shell's quotes and backslashes, and expands nothing. Fails if there is no word.
Expected<Words> SplitWords(std::string_view command);

// Replaces each key, such as "{in}", wherever it stands in a word. A value is never looked at again.
Words Substitute(const Words& words, const std::map<std::string, std::string>& values);

// Text that a POSIX shell reads back as exactly this word.
std::string ShellQuoted(std::string_view word);

}  // namespace copyproof
