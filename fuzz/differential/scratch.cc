#include "fuzz/differential/scratch.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include <fmt/format.h>

namespace copyproof {

namespace fs = std::filesystem;

Expected<ScratchFolder> ScratchFolder::Make() {
  const char* chosen = std::getenv("TMPDIR");
  return MakeIn(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
}

Expected<ScratchFolder> ScratchFolder::MakeIn(const fs::path& parent) {
  std::error_code ignored;
  std::string name = (fs::absolute(parent, ignored) / ".copyproof-XXXXXX").string();
  if (mkdtemp(name.data()) != nullptr) return ScratchFolder(name);
  return Fail(fmt::format("{}: cannot make a folder there: {}", parent.string(),
                          std::generic_category().message(errno)));
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace copyproof
