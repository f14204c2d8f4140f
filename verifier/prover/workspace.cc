#include "verifier/prover/workspace.h"

#include <new>

namespace copyproof::prover {

Engine& Workspace::engine() {
  if (engine_) return *engine_;
  // z3::context goes on with a null one if there is no room for it, so this asks for the room first.
  constexpr std::size_t kRoomForAContext = std::size_t{32} << 20;
  ::operator delete(::operator new(kRoomForAContext));
  return engine_.emplace(settings, statistics);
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
