#include "reference/maximal/edges.h"

#include <algorithm>

namespace copyproof::maximal {

bool EdgePlan::OrderBefore(const Access& read, const Access& write) {
  if (read.event == order_.Last()) return false;
  // An edge stays within a body, so it joins the wrappers around the two in the innermost body that has both.
  ControlEdge edge{read.node, write.node};
  while (!order_.InBody(edge.to, graph_.body_of(edge.from))) edge.from = graph_.wrapper_of(edge.from);
  while (graph_.body_of(edge.to) != graph_.body_of(edge.from)) edge.to = graph_.wrapper_of(edge.to);
  if (edge.from == copy_ || edge.to == copy_) return false;
  // A call's successors do not wait for all of its body.
  if (!order_.NotAfter(read.event, order_.ExitOf(edge.from))) return false;
  if (const auto planned = writers_by_reader_.find(edge.from); planned != writers_by_reader_.end()) {
    const auto suffices = [&](NodeId writer) { return order_.NotAfter(writer, write.event); };
    if (std::ranges::any_of(planned->second, suffices)) return true;
  }
  if (MayCloseCycle(edge)) return false;
  writers_by_reader_[edge.from].push_back(edge.to);
  writers_.insert(edge.to);
  return true;
}

// No new edges can form a cycle if no path leads from the end of any to the start of any.
bool EdgePlan::MayCloseCycle(ControlEdge edge) {
  const auto leads_to_reader = [&](NodeId writer) { return order_.Leads(writer, edge.from); };
  const auto follows_writer = [&](const auto& planned) { return order_.Leads(edge.to, planned.first); };
  return leads_to_reader(edge.to) || std::ranges::any_of(writers_, leads_to_reader) ||
         (!writers_.contains(edge.to) && std::ranges::any_of(writers_by_reader_, follows_writer));
}

std::vector<ControlEdge> EdgePlan::edges() const {
  std::vector<ControlEdge> edges;
  for (const auto& [reader, writers] : writers_by_reader_) {
    for (const NodeId writer : writers) edges.push_back({reader, writer});
  }
  return edges;
}

}  // namespace copyproof::maximal
