#include "graph/formats/bytes/exported_program.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

namespace copyproof::formats {

bool IsExportedProgram(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);  // Fails for all but regular files.
  if (error) return false;
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](std::uintmax_t offset, std::uintmax_t count) {
    std::string bytes(count, '\0');
    file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    return bytes;
  };
  if (read(0, 4) != "PK\x03\x04") return false;
  // The zip's directory is at its end, and names the members in plain text.
  const std::uintmax_t count = std::min(size, std::uintmax_t{16} << 20);
  const std::string end = read(size - count, count);
  const auto holds = [&](std::string_view name) { return end.find(name) != std::string::npos; };
  // An archive of AOTInductor's code has no models. The second is the layout of older releases.
  return (holds("/archive_format") && holds("/models/")) || holds("serialized_exported_program");
}

}  // namespace copyproof::formats
