#include "cli/show/graphviz.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace copyproof::cli {
namespace {

// Of processor time. Deep nesting or dense edges can keep `dot` busy for hours.
constexpr rlim_t kMostSeconds = 60;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::string Contents(const File& file) {
  std::rewind(file.get());
  std::string contents;
  std::array<char, 65536> chunk{};
  while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
    contents.append(chunk.data(), size);
  }
  return contents;
}

// `streams` become its standard input, output and error. Gives whether it succeeded.
Expected<bool> RunDot(const std::array<File, 3>& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int k = 0; k < 3; ++k) posix_spawn_file_actions_adddup2(&actions, fileno(streams[k].get()), k);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments = {program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Fail(fmt::format("cannot run 'dot' ({}); install Graphviz", std::strerror(error)));
  const rlimit patience = {kMostSeconds, kMostSeconds};
  prlimit(child, RLIMIT_CPU, &patience, nullptr);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  if (WIFSIGNALED(status)) {
    return Fail(fmt::format("Graphviz's 'dot' crashed, or used up the {} s that it gets", kMostSeconds));
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

Expected<std::string> RenderSvg(std::string_view dot) {
  // Files without a name: unlike pipes they cannot fill up, and nothing is left behind.
  const std::array<File, 3> streams = {File(std::tmpfile()), File(std::tmpfile()), File(std::tmpfile())};
  const auto& [in, out, err] = streams;
  if (!in || !out || !err || std::fwrite(dot.data(), 1, dot.size(), in.get()) != dot.size() ||
      std::fseek(in.get(), 0, SEEK_SET) != 0) {
    return Fail(fmt::format("cannot write a temporary file for Graphviz: {}", std::strerror(errno)));
  }
  const Expected<bool> succeeded = RunDot(streams);
  if (!succeeded) return tl::unexpected(succeeded.error());
  if (*succeeded) return Contents(out);
  const std::string complaint = Contents(err);
  return Fail(fmt::format("Graphviz's 'dot' failed: {}", complaint.substr(0, complaint.find('\n'))));
}

}  // namespace copyproof::cli
