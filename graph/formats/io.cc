#include "graph/formats/io.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <strings.h>

#include "graph/formats/bytes/decoding.h"
#include "graph/formats/bytes/exported_program.h"
#include "graph/formats/bytes/files.h"
#include "graph/formats/ge/om.h"
#include "graph/formats/idle_settings.h"
#include "graph/formats/original.h"

namespace copyproof {
namespace {

using formats::BadInput;
using Warnings = std::vector<std::string>;

void Decode(std::string bytes, Original& original, Warnings& warnings) {
  bytes = formats::Decompressed(std::move(bytes));
  original.from_om =
      bytes.starts_with(formats::kOmMagic) && bytes.substr(0, 8).find('\0') != std::string::npos;
  if (original.from_om || formats::IsBinaryProtobuf(bytes)) {
    original.content = original.from_om ? formats::ModelOfOm(bytes, warnings) : std::move(bytes);
    original.format = Format::kGeBinary;
  } else {
    original.content = formats::PlainText(std::move(bytes));
    original.format = formats::FormatOfText(original.content);
  }
}

// The writers compare node by node, so this is all that they need of an original.
bool IsEditOf(const Graph& graph, const Graph& before) {
  if (graph.node_limit() < before.node_limit() || graph.body_limit() < before.body_limit()) return false;
  for (NodeId id = 0; id < before.node_limit(); ++id) {
    if (graph.body_of(id) != before.body_of(id)) return false;
  }
  for (BodyId id = 0; id < before.body_limit(); ++id) {
    if (graph.body(id).wrapper != before.body(id).wrapper) return false;
  }
  return true;
}

Warnings Write(const Document& document, Format format, const Sink& sink) {
  const Graph& graph = document.graph;
  const Original* original = document.original.get();
  if (original != nullptr && !IsEditOf(graph, original->as_read)) original = nullptr;
  const bool files_options =
      original != nullptr && !document.write_overrides && graph.options() == original->as_read.options();
  const Options& options = files_options ? original->file_options : graph.options();
  const bool from_ge = original != nullptr && original->format != Format::kNotation;
  if (format == Format::kNotation) {
    sink(formats::WriteNotation(graph, options, from_ge ? nullptr : original));
    if (!from_ge || !original->has_unlifted_attributes) return {};
    return {"the notation leaves out weights, and attributes that have no bearing on memory"};
  }
  const bool options_stay = from_ge && options == original->file_options;
  Warnings warnings =
      formats::WriteGe(graph, options_stay ? nullptr : &options, from_ge ? original : nullptr, format, sink);
  if (from_ge && original->from_om) warnings.emplace_back("the .om model's weights and tasks are left out");
  return warnings;
}

Expected<Warnings> TryToWrite(const Document& document, Format format, const Sink& sink) {
  try {
    return Write(document, format, sink);
  } catch (const BadInput& bad) {
    const std::string_view source = document.original ? std::string_view(document.original->content) : "";
    return tl::unexpected(bad.Located("", source));
  } catch (const std::bad_alloc&) {
    return Fail("there is not enough memory");
  }
}

void NameTheFile(std::string_view name, Warnings& warnings) {
  for (std::string& warning : warnings) warning = fmt::format("{}: {}", name, warning);
}

}  // namespace

const Graph& AsRead(const Original& original) { return original.as_read; }

Expected<Document> ReadBytes(std::string bytes, std::string_view name, const ReadSettings& settings) {
  const auto original = std::make_shared<Original>();
  try {
    Document document;
    Decode(std::move(bytes), *original, document.warnings);
    document.format = original->format;
    if (document.format == Format::kGeText) formats::MakeBareSpacesPlain(original->content);
    if (document.format == Format::kNotation) {
      formats::ReadNotation(*original, settings, document);
    } else {
      formats::ReadGe(name, *original, settings, document);
    }
    if (document.graph.node_limit() == 0) throw BadInput("the file holds no nodes");
    std::ranges::move(formats::CheckForIdleSettings(document.graph, settings),
                      std::back_inserter(document.warnings));
    if (document.file_options) document.file_options = formats::WithPlainValues(*document.file_options);
    if (settings.keep_original) {
      original->as_read = document.graph;
      document.original = original;
    }
    NameTheFile(name, document.warnings);
    return document;
  } catch (const BadInput& bad) {
    return tl::unexpected(bad.Located(name, original->content));
  } catch (const std::bad_alloc&) {
    return Fail(fmt::format("{}: there is not enough memory to read it", name));
  }
}

Expected<Document> ReadFile(const std::filesystem::path& path, const ReadSettings& settings) {
  if (path != "-" && formats::IsExportedProgram(path)) {
    return Fail(
        fmt::format("{0}: this is a program that torch.export saved, such as a .pt2, and reading it takes "
                    "PyTorch. Use the Python package: python -m copyproof explain {0}",
                    path.string()));
  }
  auto bytes = ReadWholeFile(path);
  if (!bytes) return tl::unexpected(bytes.error());
  return ReadBytes(*std::move(bytes), path == "-" ? "standard input" : path.string(), settings);
}

Expected<Format> FormatOfPath(const std::filesystem::path& path) {
  const auto ends_in = [&](const char* extension) {
    return strcasecmp(path.extension().c_str(), extension) == 0;
  };
  if (ends_in(".graph")) return Format::kNotation;
  if (ends_in(".txt")) return Format::kGeText;
  if (ends_in(".air")) return Format::kGeBinary;
  return Fail(
      fmt::format("{}: the name must end in .graph, .txt (GE text) or .air (GE binary)", path.string()));
}

Expected<std::string> WriteBytes(const Document& document, Format format) {
  std::string bytes;
  const auto written = TryToWrite(document, format, [&](std::string_view piece) { bytes += piece; });
  if (!written) return tl::unexpected(written.error());
  return bytes;
}

Expected<Warnings> WriteFile(const Document& document, const std::filesystem::path& path) {
  return WriteFile(document, path, nullptr);
}

Expected<Warnings> WriteFile(const Document& document, const std::filesystem::path& path,
                             const WriteCheck& check) {
  Expected<Format> format = FormatOfPath(path);
  if (!format && (path == "-" || path.native().starts_with("/dev/"))) format = document.format;
  if (!format) return tl::unexpected(format.error());
  Warnings warnings;
  const auto produce = [&](const Sink& sink) {
    return TryToWrite(document, *format, sink).map([&](Warnings found) { warnings = std::move(found); });
  };
  Expected<void> written;
  if (check) {
    std::string bytes;
    if (document.original) bytes.reserve(document.original->content.size());
    written = produce([&](std::string_view piece) { bytes += piece; });
    if (!written) return Fail(fmt::format("{}: cannot write: {}", path.string(), written.error().message));
    written = check(bytes, *format).and_then([&] { return WriteAtomically(path, bytes); });
  } else {
    written = StreamAtomically(path, produce);
  }
  if (!written) return tl::unexpected(written.error());
  NameTheFile(path.string(), warnings);
  return warnings;
}

}  // namespace copyproof
