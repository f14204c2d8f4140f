#include "verifier/prover/workspace.h"

#include <new>

namespace copyproof::prover {

Engine& Workspace::engine() {
  if (!engine_) engine_.emplace(settings, statistics);
  return *engine_;
}

// Z3 may have stopped half way through changing a table, so no later answer comes from that context.
bool Workspace::WithinMemory(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    engine_.reset();
  } catch (const z3::exception& error) {
    if (!IsOutOfMemory(error)) throw;
    engine_.reset();
  }
  return false;
}

}  // namespace copyproof::prover
