#include "cli/interrupt.h"

#include <chrono>
#include <utility>

#include <unistd.h>

namespace copyproof::cli {
namespace {

constexpr timespec kPause = {.tv_nsec = 20'000'000};
// A proof cannot be broken off. By this many pauses after a signal, all that can has tidied up.
constexpr int kPausesBeforeGivingUp = 250;
// `timeout` and its kin send one signal twice: to the process, and to its group.
constexpr std::chrono::milliseconds kEcho(100);
// Wakes the watcher when its work is done. Nothing else heeds it.
constexpr int kWakeUp = SIGURG;

sigset_t EndingSignals() {
  sigset_t signals = SignalSet({SIGINT, SIGTERM, SIGQUIT});
  struct sigaction hangup = {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Not under nohup.
  return signals;
}

}  // namespace

Interrupt::Interrupt(std::function<void()> last_words)
    : last_words_(std::move(last_words)),
      watched_(EndingSignals()),
      watcher_([this](const std::stop_token& done) { Watch(done); }) {}

void Interrupt::Watch(const std::stop_token& done) {
  sigset_t awaited = watched_;
  sigaddset(&awaited, kWakeUp);
  const BlockedSignals blocked(awaited);
  const std::stop_callback wake(done, [watcher = pthread_self()] { pthread_kill(watcher, kWakeUp); });
  for (int pauses = 0; !done.stop_requested(); pauses += happened() ? 1 : 0) {
    if (const int number = sigtimedwait(&awaited, nullptr, &kPause); number > 0 && number != kWakeUp) {
      signal_ = number;
      requested_.request_stop();
      if (last_words_) SayLastWords();
    }
    if (pauses > kPausesBeforeGivingUp) _exit(static_cast<int>(exit()));
  }
}

void Interrupt::SayLastWords() {
  const auto first = std::chrono::steady_clock::now();
  const std::jthread speaker([this] {
    last_words_();
    _exit(static_cast<int>(exit()));
  });
  while (sigwaitinfo(&watched_, nullptr) <= 0 || std::chrono::steady_clock::now() - first < kEcho) {
  }
  _exit(static_cast<int>(exit()));
}

}  // namespace copyproof::cli
