// Standard output and standard error, with colour and a progress line where they are terminals.
#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>
#include <thread>

namespace copyproof::cli {

enum class Colour : std::uint8_t { kBold = 1, kFaint = 2, kRed = 31, kGreen = 32, kYellow = 33 };

// Any thread may use it. It writes what it is given: pass users' text through `Printable` first.
class Console {
 public:
  Console();                                      // The process's own streams.
  Console(std::ostream& out, std::ostream& err);  // Streams that are no terminals.

  void Print(std::string_view text) { Write(out_, text); }
  void Diagnose(std::string_view text) { Write(err_, text); }
  std::string Paint(std::string_view text, Colour colour) const;
  // One line on standard error, such as "warning: ...". It makes the message printable itself.
  void Announce(std::string_view label, Colour colour, std::string_view message);
  bool failed() const { return out_.fail(); }

 private:
  friend class Progress;

  void Write(std::ostream& stream, std::string_view text);
  void ShowStatus(std::string_view line);  // In place of the last one.

  std::ostream& out_;
  std::ostream& err_;
  bool colour_out_ = false;
  bool colour_err_ = false;
  bool interactive_ = false;
  bool status_shown_ = false;
  std::mutex mutex_;
};

sigset_t SignalSet(std::initializer_list<int> numbers);

// While it lives, these signals wait, in this thread and in those that it starts.
class BlockedSignals {
 public:
  explicit BlockedSignals(const sigset_t& signals) { pthread_sigmask(SIG_BLOCK, &signals, &before_); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_ = {};
};

// While it lives, and from its first second on, a terminal shows a line such as "proving: 120 of 2240 (3 s)".
// Any thread may update it, as often as it likes.
class Progress {
 public:
  Progress(Console& console, std::string activity);

  void Begin(std::string activity);  // Also forgets the count.
  // A total of 0 is an unknown one.
  void Count(std::size_t done, std::size_t total) {
    done_.store(done, std::memory_order_relaxed);
    total_.store(total, std::memory_order_relaxed);
  }

 private:
  void Tick(Console& console, const std::stop_token& stop);

  std::mutex mutex_;
  std::string activity_;
  std::atomic<std::size_t> done_ = 0;
  std::atomic<std::size_t> total_ = 0;
  std::jthread ticker_;  // Last, so that it stops before the rest goes.
};

}  // namespace copyproof::cli
