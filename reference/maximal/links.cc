#include "reference/maximal/links.h"

#include <unordered_map>

namespace copyproof::maximal {
namespace {

std::unordered_map<Symbol, std::vector<Symbol>> LinksByCopies(const Graph& graph,
                                                              const SymbolTable& symbols) {
  std::unordered_map<Symbol, std::vector<Symbol>> links;
  const auto link = [&](Port a, Port b) {
    if (!a.connected() || !b.connected()) return;
    links[symbols.SymbolOf(a)].push_back(symbols.SymbolOf(b));
    links[symbols.SymbolOf(b)].push_back(symbols.SymbolOf(a));
  };
  for (const NodeId id : graph.Nodes()) {
    for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
      if (graph.role(id) == Role::kCopy) link(graph.source({id, k}), {id, k});
      if (graph.role(id) == Role::kWriteBack) link(graph.source({id, k}), {id, 0});
      if (graph.role(id) != Role::kLoop) continue;
      const Use returned = graph.returned(graph.bodies(id)[1], k);
      if (returned.node != kNone) link(graph.source({id, k}), graph.source(returned));
    }
  }
  return links;
}

// Hands each port's own cause, unless that is `Cause{}`, on to the ports that are linked to it.
template <typename Cause, typename OwnCause>
std::vector<Cause> Spread(const Graph& graph, const SymbolTable& symbols, OwnCause own_cause) {
  std::unordered_map<Symbol, Cause> causes;
  std::vector<Symbol> open;
  const auto reach = [&](Symbol symbol, Cause cause) {
    if (cause != Cause{} && causes.emplace(symbol, cause).second) open.push_back(symbol);
  };
  ForEachPort(graph, [&](Port port) { reach(symbols.SymbolOf(port), own_cause(port)); });
  if (open.empty()) return {};
  auto links = LinksByCopies(graph, symbols);
  while (!open.empty()) {
    const Symbol symbol = open.back();
    open.pop_back();
    for (const Symbol linked : links[symbol]) reach(linked, causes.at(symbol));
  }
  std::vector<Cause> by_port(graph.port_limit());
  ForEachPort(graph, [&](Port port) {
    if (const auto found = causes.find(symbols.SymbolOf(port)); found != causes.end()) {
      by_port[graph.port_number(port)] = found->second;
    }
  });
  return by_port;
}

}  // namespace

std::vector<const std::string*> FindApproximations(const Graph& graph, const SymbolTable& symbols) {
  if (!symbols.has_approximations()) return {};
  return Spread<const std::string*>(graph, symbols, [&](Port port) { return symbols.Approximation(port); });
}

std::vector<bool> FindRebinding(const Graph& graph, const SymbolTable& symbols) {
  bool any = false;
  for (BodyId body = kRoot + 1; body < graph.body_limit(); ++body)
    any = any || graph.rebinds(graph.body(body).wrapper);
  if (!any) return {};
  return Spread<bool>(graph, symbols, [&](Port port) {
    return graph.rebinds(graph.role(port.node) == Role::kParameter ? graph.wrapper_of(port.node) : port.node);
  });
}

}  // namespace copyproof::maximal
