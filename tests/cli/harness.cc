#include "tests/cli/harness.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace copyproof::cli {

namespace fs = std::filesystem;

void CommandTest::SetUp() {
  std::string name = (fs::temp_directory_path() / "copyproof-cli-XXXXXX").string();
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  root_ = name;
  home_ = fs::current_path();
  fs::create_directory(root_ / "work");
  fs::current_path(root_ / "work");
}

void CommandTest::TearDown() {
  fs::current_path(home_);
  fs::remove_all(root_);
}

void CommandTest::Write(const fs::path& path, std::string_view bytes) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

std::string CommandTest::Read(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

Words CommandTest::Listing(const fs::path& folder) {
  Words names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

pid_t CommandTest::Start(Words command, const std::string& in, const std::string& out) {
  constexpr int kFresh = O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), kFresh, S_IRWXU);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "../err", kFresh, S_IRWXU);
  // Tests started in the background would otherwise hand on an ignored SIGINT.
  std::signal(SIGINT, SIG_DFL);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " + command[0]);
  return child;
}

Ran CommandTest::Await(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), Read("../out"), Read("../err")};
}

Ran CommandTest::Copyproof(Words arguments, const std::string& in) {
  arguments.insert(arguments.begin(), COPYPROOF_BINARY);
  return Await(Start(arguments, in));
}

}  // namespace copyproof::cli
