#include "cli/interrupt.h"

#include <unistd.h>

namespace copyproof::cli {
namespace {

constexpr timespec kPause = {.tv_nsec = 20'000'000};
// A proof cannot be broken off. By this many pauses after a signal, all that can has tidied up.
constexpr int kPausesBeforeGivingUp = 250;

sigset_t EndingSignals() {
  sigset_t signals = SignalSet({SIGINT, SIGTERM, SIGQUIT});
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Not under nohup.
  return signals;
}

}  // namespace

Interrupt::Interrupt()
    : watched_(EndingSignals()), watcher_([this](const std::stop_token& done) { Watch(done); }) {}

void Interrupt::Watch(const std::stop_token& done) {
  for (int pauses = 0; !done.stop_requested(); pauses += happened() ? 1 : 0) {
    if (const int number = sigtimedwait(&watched_, nullptr, &kPause); number > 0) {
      signal_ = number;
      requested_.request_stop();
    }
    if (pauses > kPausesBeforeGivingUp) _exit(static_cast<int>(exit()));
  }
}

}  // namespace copyproof::cli
