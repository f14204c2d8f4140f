#include "graph/formats/io.h"

#include <fmt/format.h>

#include "graph/formats/files.h"
#include "graph/formats/notation.h"
#include "graph/formats/notation_source.h"

namespace copyproof {

Expected<Document> ReadBytes(std::string bytes, std::string_view name, const ReadSettings& settings) {
  try {
    return Document{formats::ReadNotation(bytes, settings).graph};
  } catch (const formats::BadInput& bad) {
    return tl::unexpected(bad.Located(name, bytes));
  }
}

Expected<Document> ReadFile(const std::filesystem::path& path, const ReadSettings& settings) {
  auto bytes = ReadWholeFile(path);
  if (!bytes) return tl::unexpected(bytes.error());
  return ReadBytes(*std::move(bytes), path.string(), settings);
}

Expected<Format> FormatOfPath(const std::filesystem::path& path) {
  if (path.extension() == ".graph") return Format::kNotation;
  return Fail(fmt::format("{}: the name must end in .graph", path.string()));
}

Expected<std::string> WriteBytes(const Document& document, Format format) {
  if (format != Format::kNotation) return Fail("only the notation can be written");
  return PrintNotation(document.graph);
}

Expected<std::vector<std::string>> WriteFile(const Document& document, const std::filesystem::path& path) {
  return FormatOfPath(path)
      .and_then([&](Format format) { return WriteBytes(document, format); })
      .and_then([&](const std::string& bytes) { return WriteAtomically(path, bytes); })
      .map([] { return std::vector<std::string>(); });
}

}  // namespace copyproof
