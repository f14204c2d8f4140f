#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "fuzz/differential/process.h"
#include "fuzz/differential/scratch.h"
#include "graph/formats/bytes/files.h"

namespace copyproof::test {

struct Ran {
  int status = -1;  // Or minus the signal.
  std::string printed;
};

inline Ran Finish(Process& process) {
  EXPECT_EQ(process.Await({Seconds(600)}), Process::Event::kEnded);
  const Process::Ending ending = process.ending();
  return {ending.signal != 0 ? -ending.signal : ending.status, process.TakeLog()};
}

inline Ran RunProgram(const Words& words) { return Finish(*Process::Start(words).value()); }

// Runs the real `copyproof diff`, in a folder whose name no shell would leave alone.
class DiffCommand : public testing::Test {
 protected:
  DiffCommand() { std::filesystem::create_directories(Path("tmp")); }

  std::string Path(const std::string& name) const { return scratch_.path() / "it's $(a) {in};" / name; }
  std::string Read(const std::string& name) const { return ReadWholeFile(Path(name)).value(); }
  std::string Write(const std::string& name, const std::string& text) const {
    EXPECT_TRUE(WriteAtomically(Path(name), text));
    return Path(name);
  }

  Words Command(const Words& arguments) const {
    Words words = {"env", "-C", Path(""), "TMPDIR=" + Path("tmp"), COPYPROOF_BINARY, "diff"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  }

  Ran Diff(const Words& arguments) const {
    Ran ran = RunProgram(Command(arguments));
    for (const auto& left : std::filesystem::directory_iterator(Path("tmp"))) {
      EXPECT_THAT(left.path().filename().string(), testing::Not(testing::HasSubstr("copyproof")));
    }
    return ran;
  }

 private:
  ScratchFolder scratch_ = ScratchFolder::Make().value();
};

}  // namespace copyproof::test
