// A process that stands between us and an outside program, so that nothing of the program outlives us.
//
// A process that is killed by SIGKILL can tidy nothing up, and a process group does not hold a child that
// calls `setsid` or runs under `timeout`. The keeper notices our end by a socket, and as a subreaper it
// inherits every orphan below it.
#pragma once

#include <functional>

#include <sys/types.h>

namespace copyproof {

// Starts a program in a process group of its own and sets its id, or gives an `errno`.
using Spawner = std::function<int(pid_t& id)>;

struct Keeper {
  // Our child. It ends as the program did, by the same status or signal, once no process of the program is
  // left.
  pid_t id = 0;
  int lifeline = -1;  // When this socket is shut down or closed, the keeper kills them all.
};

// `spawn` runs in the keeper, which is a fork of this process: it must take no lock. Gives 0 or an `errno`.
// Either way, the caller closes the lifeline and reaps the keeper, if they are set.
int StartKept(const Spawner& spawn, Keeper& keeper);

}  // namespace copyproof
