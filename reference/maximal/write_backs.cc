#include "reference/maximal/write_backs.h"

#include <algorithm>
#include <vector>

namespace copyproof::maximal {

WriteBacks::WriteBacks(Analysis& analysis)
    : analysis_(analysis),
      walker_(analysis),
      any_(std::ranges::any_of(analysis.graph.Nodes(),
                               [&](NodeId id) { return analysis.graph.role(id) == Role::kWriteBack; })) {}

bool WriteBacks::AnyNear(const Access& write, const Access& read, const AccessVisitor& visit) {
  constexpr int kMostAccesses = 128;  // Around each of the two.
  if (!any_) return false;
  const Graph& graph = analysis_.graph;
  bool found = false;
  for (const Access& start : {write, read}) {
    int accesses = 0;
    const AccessVisitor look = [&](const Access& access) {
      const bool write_back = access.node != kNone && graph.role(access.node) == Role::kWriteBack;
      found = write_back && visit(WriteOf(graph, {access.node, 0}));
      return found || ++accesses > kMostAccesses;
    };
    std::vector<Port> lasting_origins;
    walker_.Start({});
    if (start.kind == Access::Kind::kFinal) {
      walker_.AtLasting(start.index, look);
    } else if (!walker_.Up(start.port, look, lasting_origins)) {
      for (const Port origin : lasting_origins) {
        if (walker_.AtLasting(analysis_.aliases.LastingOf(origin), look)) break;
      }
    }
    if (found) return true;
  }
  return false;
}

}  // namespace copyproof::maximal
