// Whole files in and out.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "graph/error.h"

namespace copyproof {

// The path "-" is standard input. Refuses more than 4 GiB.
Expected<std::string> ReadWholeFile(const std::filesystem::path& path);

// The same as UTF-8, with LF line ends and no byte-order mark. Only such a mark can say that the file is in
// another encoding, UTF-16: none is guessed.
Expected<std::string> ReadTextFile(const std::filesystem::path& path);

// The file gets all of its new content or stays as it was, whatever fails and whenever the process is
// interrupted. It keeps its mode, and a symbolic link is followed. What cannot be replaced is written to
// directly: a device, a pipe, or "-" for standard output.
Expected<void> WriteAtomically(const std::filesystem::path& path, std::string_view bytes);

// The same for content too large to hold: `produce` hands it to the sink piece by piece.
using Sink = std::function<void(std::string_view)>;
Expected<void> StreamAtomically(const std::filesystem::path& path,
                                const std::function<Expected<void>(const Sink&)>& produce);

}  // namespace copyproof
