#include "reference/analysis/symbol_table.h"

#include <algorithm>
#include <utility>

namespace copyproof {

SymbolTable::SymbolTable(const Graph& graph)
    : graph_(graph),
      flow_(graph),
      beyond_(graph),
      symbols_(graph.port_limit()),
      next_(graph.port_limit()),
      classes_(graph.port_limit()) {
  ForEachPort(graph, [&](Port port) { Isolate(port); });
  ForEachPort(graph, [&](Port port) { JoinNeighbours(port); });
}

std::vector<Port> SymbolTable::PortsOf(Symbol symbol) const {
  std::vector<Port> ports;
  std::uint32_t at = symbol;
  do {
    const Port port = next_[at];
    if (graph_.contains(port.node)) ports.push_back(port);
    at = graph_.port_number(port);
  } while (at != symbol);
  std::ranges::sort(ports);
  return ports;
}

const std::string* SymbolTable::Approximation(NodeId copy) const {
  for (std::uint32_t k = 0; k < graph_.result_count(copy); ++k) {
    for (const Port port : {Port{copy, k}, graph_.source({copy, graph_.copied_operand({copy, k})})}) {
      if (port.connected() && Approximation(port) != nullptr) return Approximation(port);
    }
  }
  return nullptr;
}

void SymbolTable::FollowDeletion(NodeId copy, const std::vector<Port>& sources) {
  // Mostly two symbols become one. But a copy that tied its consumers to another buffer takes the tie along.
  bool splits = false;
  for (std::uint32_t k = 0; k < sources.size(); ++k) {
    const Port result{copy, k};
    const std::uint32_t aliased = graph_.aliased_operand(result);
    splits = splits || !sources[k].connected() || graph_.lasting(result) != kNone ||
             (aliased != kNone && aliased != k) || k > 0;
    if (sources[k].connected()) Join(result, sources[k]);
    Join(result, {copy, 0});
  }
  if (splits) Rederive(SymbolOf({copy, 0}));
}

bool SymbolTable::operator==(const SymbolTable& other) const {
  std::vector<Symbol> theirs(symbols_.size(), kNone);
  std::vector<Symbol> ours(symbols_.size(), kNone);
  bool same = true;
  ForEachPort(graph_, [&](Port port) {
    const Symbol here = SymbolOf(port);
    const Symbol there = other.SymbolOf(port);
    if (theirs[here] == kNone) theirs[here] = there;
    if (ours[there] == kNone) ours[there] = here;
    same = same && theirs[here] == there && ours[there] == here;
  });
  return same;
}

void SymbolTable::Isolate(Port port) {
  const std::uint32_t number = graph_.port_number(port);
  symbols_[number] = number;
  next_[number] = port;
  classes_[number] = {.approximation = beyond_.OfNode(port.node)};
  if (beyond_.empty()) return;
  for (const Use use : graph_.uses(port)) {
    if (const std::string* cause = beyond_.OfUse(use)) classes_[number].approximation = cause;
  }
}

void SymbolTable::JoinNeighbours(Port port) {
  const auto join_lasting = [&](std::uint32_t buffer) {
    if (buffer == kNone) return;
    const std::vector<Port>& ports = flow_.ports_of(buffer);
    const auto first = std::ranges::find_if(ports, [&](Port other) { return graph_.contains(other.node); });
    if (first != ports.end()) Join(port, *first);
  };
  for (const Use feed : flow_.feeds(port)) {
    if (const Port source = graph_.source(feed); source.connected()) {
      Join(port, source);
    } else {
      // This buffer has no port of its own, to tie the results that take it on together or for `Isolate` to
      // mark.
      Join(port, flow_.handed_to(feed).front());
      Class& joined = classes_[SymbolOf(port)];
      joined.unconnected = true;
      if (joined.approximation == nullptr) joined.approximation = beyond_.OfUse(feed);
    }
  }
  join_lasting(graph_.lasting(port));
  if (graph_.reuse().pairs.empty()) return;
  for (const Use use : graph_.uses(port)) {
    if (use.node == graph_.return_node(kRoot)) join_lasting(flow_.paired_with(use.index));
  }
}

// Renames the smaller symbol's ports, so that no port is renamed more than log n times.
void SymbolTable::Join(Port a, Port b) {
  Symbol large = SymbolOf(a);
  Symbol small = SymbolOf(b);
  if (large == small) return;
  if (classes_[large].size < classes_[small].size) std::swap(large, small);
  for (std::uint32_t at = small; symbols_[at] == small; at = graph_.port_number(next_[at])) {
    symbols_[at] = large;
  }
  std::swap(next_[large], next_[small]);
  Class& merged = classes_[large];
  merged.size += classes_[small].size;
  merged.unconnected |= classes_[small].unconnected;
  if (merged.approximation == nullptr) merged.approximation = classes_[small].approximation;
}

void SymbolTable::Rederive(Symbol symbol) {
  const std::vector<Port> ports = PortsOf(symbol);
  for (const Port port : ports) Isolate(port);
  for (const Port port : ports) JoinNeighbours(port);
}

}  // namespace copyproof
