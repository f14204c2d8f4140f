#pragma once

#include <filesystem>
#include <utility>

#include "graph/error.h"

namespace copyproof {

// A new folder that goes, with all that it holds, when this does.
class ScratchFolder {
 public:
  static Expected<ScratchFolder> Make();  // In $TMPDIR.
  static Expected<ScratchFolder> MakeIn(const std::filesystem::path& parent);

  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }  // Absolute.

 private:
  explicit ScratchFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

}  // namespace copyproof
