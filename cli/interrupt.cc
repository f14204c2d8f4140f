#include "cli/interrupt.h"

#include <unistd.h>

namespace copyproof::cli {
namespace {

constexpr timespec kPause = {.tv_nsec = 20'000'000};
// A proof cannot be broken off. By this many pauses after a signal, all that can has tidied up.
constexpr int kPausesBeforeGivingUp = 250;

bool IsIgnored(int number) {
  struct sigaction action = {};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Interrupt::Interrupt() {
  sigemptyset(&watched_);
  for (const int number : {SIGINT, SIGTERM, SIGQUIT}) sigaddset(&watched_, number);
  if (!IsIgnored(SIGHUP)) sigaddset(&watched_, SIGHUP);  // Not under nohup.
  sigset_t blocked = watched_;
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, &blocked_before_);
  watcher_ = std::jthread([this](const std::stop_token& done) { Watch(done); });
}

Interrupt::~Interrupt() {
  watcher_.request_stop();
  watcher_.join();
  pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
}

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
