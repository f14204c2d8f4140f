// Tells the zip that torch.export.save writes, which only the Python package reads.
#pragma once

#include <filesystem>

namespace copyproof::formats {

// Reads only the two ends of the file: with its weights, it may exceed the limit on size. False for a pipe,
// from which a look would take bytes.
bool IsExportedProgram(const std::filesystem::path& path);

}  // namespace copyproof::formats
