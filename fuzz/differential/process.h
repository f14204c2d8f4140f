// An outside program, run without a shell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "fuzz/differential/wait_limit.h"
#include "fuzz/differential/words.h"
#include "graph/error.h"

namespace copyproof {

class Process {
 public:
  enum class Talk : std::uint8_t {
    kNothing,  // Its standard input is empty, and its standard output goes to the log.
    kLines,    // `Send` and `Await` use them.
    kFilter,   // `Filter` does.
  };
  enum class Event : std::uint8_t { kLine, kEnded, kTimedOut, kStopped, kOversized };
  // When a program has put out too much.
  struct Quota {
    std::size_t longest_line = std::size_t{1} << 24;
    std::vector<std::filesystem::path> files;
    std::uintmax_t largest_file = 0;
  };
  struct Ending {
    int signal = 0;  // Zero if it exited.
    int status = 0;
  };
  struct Filtered {
    Ending ending;
    std::string output;
    std::string log;
  };

  // Runs a program from all of `input` to its end, or until it has used that much processor time. It stays in
  // our process group, so Ctrl-C ends it too.
  static Expected<Filtered> Filter(const Words& command, std::string_view input, unsigned most_seconds);
  // Looks the program up on PATH, and gives it a process group of its own. Fails if it cannot be started.
  // Every process that it starts dies when it ends, or when this process does in whatever way.
  static Expected<std::unique_ptr<Process>> Start(const Words& command, Talk talk = Talk::kNothing);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();  // Kills it.

  // Waits for the program's end or, with Talk::kLines, for its next line.
  Event Await(const WaitLimit& limit);
  // After Event::kOversized for a line, what was read of that line is dropped.
  Event Await(const WaitLimit& limit, const Quota& quota);
  void Send(std::string_view line);  // Never blocks: what a program does not read is dropped.
  void CloseInput();

  const std::string& line() const { return line_; }             // After Event::kLine.
  Ending ending() const { return ending_.value_or(Ending{}); }  // After Event::kEnded.
  std::string TakeLog() { return std::exchange(log_, {}); }     // The end of what it has printed.

 private:
  struct Pipe {
    int read = -1;
    int write = -1;
  };

  Process() = default;
  int Spawn(const Words& command, Talk talk);
  bool ReadSome(int milliseconds);
  std::optional<Event> TakeLine(std::size_t longest);
  bool HasEnded();

  pid_t id_ = 0;       // Of its keeper (keeper.h); a filter has none, and this is its own.
  int lifeline_ = -1;  // To the keeper.
  Pipe input_;
  Pipe output_;
  Pipe errors_;
  std::string_view unsent_;
  std::string unread_;
  std::string line_;
  std::string log_;
  std::optional<Ending> ending_;
};

}  // namespace copyproof
