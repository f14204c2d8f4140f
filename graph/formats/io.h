// Graph files in and out, in every format (docs/formats.md).
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"
#include "graph/graph.h"

namespace copyproof {

enum class Format : std::uint8_t { kNotation, kGeText, kGeBinary };

struct Original;

// The graph as it was read, before any edit.
const Graph& AsRead(const Original& original);

struct ReadSettings {
  Options overrides;                               // Each wins over the file's option of that name.
  std::optional<Options> replacement;              // Stands for all of the file's options.
  std::shared_ptr<const OperatorTable> operators;  // Null: the built-in table.
  // Of a file that was read before. Ops that have the same bytes in both are not parsed again. This changes
  // only the time that reading takes.
  std::shared_ptr<const Original> similar;
  bool keep_original = true;  // False leaves `Document::original` null, and spares a copy of the graph.
  unsigned jobs = 1;          // How many threads may read a GE file. This too changes only the time.
};

// A graph, and the file that it came from. `Document{graph}` is a graph that came from no file.
struct Document {
  Graph graph;
  // Lets all that was not edited be written back as it was. It goes by node id, so it suits only this graph
  // and edited copies of it: reset it if you put another graph here.
  std::shared_ptr<const Original> original;
  Format format = Format::kNotation;  // As read; an .om model counts as kGeBinary.
  bool options_recorded = true;       // False for a GE file that does not say what its options were.
  // Options from `ReadSettings` hold for this run only, and the file's own are written back, unless this is
  // set or `Graph::SetOptions` has changed them since.
  bool write_overrides = false;
  std::vector<std::string> warnings;
  // The file's own options, whatever `ReadSettings` said. Empty if it records none, as a .graph with no
  // `option` line does.
  std::optional<Options> file_options;
  bool from_torchair = false;  // torchair wrote the file, not GE.
};

// The format is told by content, and the graph comes back finished. Errors name the file, the place and the
// cause. The path "-" is standard input.
Expected<Document> ReadFile(const std::filesystem::path& path, const ReadSettings& settings = {});
Expected<Document> ReadBytes(std::string bytes, std::string_view name, const ReadSettings& settings = {});

// By extension, in any case: .graph, .txt or .air.
Expected<Format> FormatOfPath(const std::filesystem::path& path);

// Replaces the file atomically, and returns warnings about what the format could not hold. The path "-" is
// standard output; it and /dev/... take the format that was read.
Expected<std::vector<std::string>> WriteFile(const Document& document, const std::filesystem::path& path);
// The same, but `check` sees the very bytes first. Its error is returned as it is, and nothing is written.
using WriteCheck = std::function<Expected<void>(std::string bytes, Format format)>;
Expected<std::vector<std::string>> WriteFile(const Document& document, const std::filesystem::path& path,
                                             const WriteCheck& check);
Expected<std::string> WriteBytes(const Document& document, Format format);

}  // namespace copyproof
