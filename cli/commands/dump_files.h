// The files in a folder of dumps, and what their names say.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace copyproof::cli {

// Compares as a number, however many digits it has.
struct DumpNumber {
  std::size_t length = 0;
  std::string digits;  // With no leading zero.
  auto operator<=>(const DumpNumber&) const = default;
};

struct DumpName {
  enum Kind : std::uint8_t {
    kGe,          // ge_proto_<number>_[aclop_][graph_<id>_]<rest>
    kGeOnnx,      // The same after ge_onnx_,
    kGeReadable,  // and after ge_readable_.
    kNumbered,    // <number>_[aot_forward_|aot_backward_][graph_after_]<rest>, as torchair has it.
  } kind = kNumbered;
  DumpNumber number;
  std::string graph;  // "graph 3" or "backward graph"; just "graph" if the name does not say.
  std::string rest;   // The stage or the pass, and the extensions.
};

// In any case.
std::optional<DumpName> ParseDumpName(const std::filesystem::path& path);

// Whether one of its extensions is that of a format that we read, as in "a.txt.gz".
bool HasGraphExtension(const std::filesystem::path& path);

// Looks in nested folders too, since GE makes one for each process. It follows links, and visits each folder
// once, under its own name if that is within reach. Stops if a folder cannot be read.
void ForEachFile(const std::filesystem::path& root, std::vector<std::string>& warnings,
                 const std::function<void(const std::filesystem::path&)>& visit);

// Whether it is a link that leads nowhere.
bool WarnIfDangling(const std::filesystem::path& path, std::vector<std::string>& warnings);

// " in pid_7", or nothing for the root itself.
std::string PlaceIn(const std::filesystem::path& root, const std::filesystem::path& folder);

// Compressed or not. False if either cannot be read, which judging it will then report.
bool SameContent(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace copyproof::cli
