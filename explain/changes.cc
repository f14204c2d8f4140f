#include "explain/changes.h"

#include <algorithm>
#include <vector>

namespace copyproof::explain {
namespace {

void CountLoneNodes(const Graph& graph, const std::vector<NodeId>& twins, std::size_t Changes::Nodes::* count,
                    Changes& changes) {
  for (const NodeId id : graph.Nodes()) {
    if (twins[id] != kNone) continue;
    const Role role = graph.role(id);
    if (role == Role::kCopy) ++(changes.copies.*count);
    if (role == Role::kWriteBack) ++(changes.write_backs.*count);
    if (role == Role::kView) ++(changes.views.*count);
    if (role == Role::kOperator) ++(changes.unused_readers.*count);
    if (role == Role::kConstant) ++(changes.constants.*count);
  }
}

}  // namespace

Changes CountChanges(const Graph& before, const Graph& after, const Matching& matching) {
  Changes changes;
  CountLoneNodes(before, matching.in_after, &Changes::Nodes::deleted, changes);
  CountLoneNodes(after, matching.in_before, &Changes::Nodes::inserted, changes);
  for (const NodeId id : matching.relocated) {
    const NodeId twin = matching.in_after[id];
    for (std::uint32_t k = 0; k < std::min(before.result_count(id), after.result_count(twin)); ++k) {
      const std::uint32_t operand = after.aliased_operand({twin, k});
      const std::string_view store = after.store({twin, k});
      if (operand == before.aliased_operand({id, k}) && store == before.store({id, k})) continue;
      if (operand != kNone) {
        ++changes.made_in_place;
      } else {
        ++(store.empty() ? changes.made_fresh : changes.handed_a_store);
      }
    }
  }
  return changes;
}

}  // namespace copyproof::explain
