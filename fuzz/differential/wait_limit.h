#pragma once

#include <chrono>
#include <stop_token>

namespace copyproof {

using Seconds = std::chrono::duration<double>;

// A wait ends when the time is up, or when a stop is asked for.
struct WaitLimit {
  Seconds time{0};
  std::stop_token stop;
};

}  // namespace copyproof
