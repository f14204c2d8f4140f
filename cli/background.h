// Work beside a command's own thread.
#pragma once

#include <csignal>
#include <future>
#include <utility>

#include "cli/console.h"

namespace copyproof::cli {

// Starts `task` on a thread of its own if `now` is set and a thread can be had. Else it runs when its result
// is asked for, if ever. The future waits for a task that has started, so declare it after all that the task
// uses.
template <typename Task>
auto InBackground(bool now, Task task) {
  // Ctrl-C must go to the thread that writes files, which holds it off at the right moments.
  sigset_t all;
  sigfillset(&all);
  const BlockedSignals blocked(all);
  return std::async(now ? std::launch::async | std::launch::deferred : std::launch::deferred,
                    std::move(task));
}

}  // namespace copyproof::cli
