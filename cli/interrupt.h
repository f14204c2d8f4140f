#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <stop_token>
#include <thread>

#include "cli/command.h"

namespace copyproof::cli {

// While it lives, Ctrl-C and its kin ask for a stop and do not end the process, so that a command can kill
// its children and remove its files. Make it before any other thread.
class Interrupt {
 public:
  // `last_words` is for work that cannot be broken off. After a signal it runs beside that work, on a thread
  // of its own, and then the process exits; a second signal cuts it short.
  explicit Interrupt(std::function<void()> last_words = {});

  std::stop_token token() const { return requested_.get_token(); }
  bool happened() const { return signal_ != 0; }
  Exit exit() const { return static_cast<Exit>(128 + signal_); }  // As a shell reports a signal.

 private:
  void Watch(const std::stop_token& done);
  [[noreturn]] void SayLastWords();

  std::function<void()> last_words_;
  sigset_t watched_;
  BlockedSignals blocked_{watched_};
  BlockedSignals broken_pipe_{SignalSet({SIGPIPE})};
  std::atomic<int> signal_ = 0;
  std::stop_source requested_;
  std::jthread watcher_;  // Last, so that it stops before the rest goes.
};

}  // namespace copyproof::cli
