// Runs the real binary, and other programs, in an empty folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/types.h>

namespace copyproof::cli {

using Words = std::vector<std::string>;

inline constexpr const char* kExample = COPYPROOF_SOURCE_DIR "/corpus/examples/kv-cache.graph";

// Only the copy keeps `w` from overwriting what `r` reads.
inline constexpr std::string_view kGuarded =
    "x = Data(0); f = Transpose(x); r = Relu(f); m = TensorMove(f); w = Scatter(inout m); return r, w\n";
inline constexpr std::string_view kUnguarded =
    "x = Data(0); f = Transpose(x); r = Relu(f); w = Scatter(inout f); return r, w\n";

struct Ran {
  int exit = -1;  // 128 and the signal, if one ended it.
  std::string out;
  std::string err;
  // Throws unless all of the output is one JSON value.
  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

class CommandTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static void Write(const std::filesystem::path& path, std::string_view bytes);
  static std::string Read(const std::filesystem::path& path);
  static Words Listing(const std::filesystem::path& folder = ".");
  static bool Installed(const std::string& program) { return RunProgram({"which", program}).exit == 0; }

  // Standard error always goes to a file, and standard output to `out`.
  static pid_t Start(Words command, const std::string& in = "/dev/null", const std::string& out = "../out");
  static Ran Await(pid_t child);
  static Ran RunProgram(const Words& command) { return Await(Start(command)); }
  static Ran Copyproof(Words arguments, const std::string& in = "/dev/null");

 private:
  std::filesystem::path root_;
  std::filesystem::path home_;
};

}  // namespace copyproof::cli
