#include "cli/console.h"

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsTerminal(int descriptor) { return isatty(descriptor) == 1 && Environment("TERM") != "dumb"; }

bool TakesColour(int descriptor) { return IsTerminal(descriptor) && Environment("NO_COLOR").empty(); }

std::string PaintIf(bool enabled, std::string_view text, Colour colour) {
  return enabled ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string(text);
}

}  // namespace

Console::Console()
    : out_(std::cout),
      err_(std::cerr),
      colour_out_(TakesColour(STDOUT_FILENO)),
      colour_err_(TakesColour(STDERR_FILENO)),
      interactive_(IsTerminal(STDERR_FILENO)) {}

Console::Console(std::ostream& out, std::ostream& err) : out_(out), err_(err) {}

std::string Console::Paint(std::string_view text, Colour colour) const {
  return PaintIf(colour_out_, text, colour);
}

void Console::Announce(std::string_view label, Colour colour, std::string_view message) {
  Diagnose(fmt::format("{} {}\n", PaintIf(colour_err_, label, colour), Printable(message)));
}

void Console::Write(std::ostream& stream, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(status_shown_, false)) err_ << kEraseLine << std::flush;
  stream << text << std::flush;
}

void Console::ShowStatus(std::string_view line) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(status_shown_, !line.empty())) err_ << kEraseLine;
  // With wrapping off, a line too wide for the terminal can still be erased.
  if (!line.empty()) err_ << fmt::format("\x1b[?7l{}\x1b[?7h", line);
  err_.flush();
}

sigset_t SignalSet(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

Progress::Progress(Console& console, std::string activity) : activity_(std::move(activity)) {
  if (!console.interactive_) return;
  // The ticker starts with all signals blocked: Ctrl-C must go to the thread that writes files, which holds
  // it off at the right moments.
  sigset_t all;
  sigfillset(&all);
  const BlockedSignals blocked(all);
  ticker_ = std::jthread([this, &console](const std::stop_token& stop) { Tick(console, stop); });
}

void Progress::Begin(std::string activity) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
  Count(0, 0);
}

void Progress::Tick(Console& console, const std::stop_token& stop) {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  std::condition_variable_any sleeper;
  std::unique_lock lock(mutex_);
  for (milliseconds pause(1000); !sleeper.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });
       pause = milliseconds(200)) {
    std::string line = Printable(activity_);
    if (done_ > 0 || total_ > 0) line += fmt::format(": {}", done_.load());
    if (total_ > 0) line += fmt::format(" of {}", total_.load());
    const auto elapsed = std::chrono::steady_clock::now() - start;
    console.ShowStatus(fmt::format("{} ({} s)", line, elapsed / std::chrono::seconds(1)));
  }
  console.ShowStatus("");
}

}  // namespace copyproof::cli
