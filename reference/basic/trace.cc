#include "reference/basic/trace.h"

#include "graph/traversal.h"
#include "reference/analysis/lists.h"
#include "reference/rules.h"

namespace copyproof {
namespace {

bool IsControlFlow(Role role) { return role == Role::kBranch || role == Role::kLoop; }

}  // namespace

Tracer::Tracer(const Graph& graph, const BufferFlow& flow)
    : graph_(graph),
      flow_(flow),
      traces_(graph.port_limit()),
      endpoints_(graph.port_limit()),
      endpoints_known_(graph.port_limit()) {}

// The path ends at a result of If, Case or While, and at a Data in one of their bodies.
Port Tracer::StepUp(Port port) const {
  const Role role = graph_.role(port.node);
  if (IsControlFlow(role == Role::kParameter ? graph_.role(graph_.wrapper_of(port.node)) : role)) return {};
  if (IsMerge(graph_, port.node)) return {};  // It can lie on a cycle.
  if (const auto feeds = flow_.feeds(port); !feeds.empty()) return graph_.source(feeds[0]);
  return IsTensorMove(graph_, port.node) ? graph_.source({port.node, port.index}) : Port{};
}

Port Tracer::Twin(Port port) const {
  const bool data = graph_.role(port.node) == Role::kParameter || graph_.role(port.node) == Role::kInput;
  const auto find_among = [&](std::span<const Port> ports) {
    for (const Port other : ports) {
      if (other != port && ((data && other.node != port.node) || !graph_.uses(other).empty())) return other;
    }
    return Port{};
  };
  if (graph_.role(port.node) == Role::kInput) return find_among(flow_.ports_of(graph_.lasting(port)));
  const auto feeds = flow_.feeds(port);
  return feeds.empty() ? Port{} : find_among(flow_.handed_to(feeds[0]));
}

// A summary that blames a copy since deleted is worked out again, to name the port that took its place.
bool Tracer::IsCurrent(const Trace& trace) const {
  return trace.source.connected() && (!trace.fork.connected() || graph_.contains(trace.fork.node));
}

Trace Tracer::TraceUp(Port port) {
  std::vector<Port> unknown;
  Port at = port;
  for (; at.connected() && !IsCurrent(traces_[graph_.port_number(at)]); at = StepUp(at))
    unknown.push_back(at);
  Trace trace = at.connected() ? traces_[graph_.port_number(at)] : Trace{.source = unknown.back()};
  if (at.connected()) unknown.push_back(at);  // It may have inherited the consumers of a copy.
  for (; !unknown.empty(); unknown.pop_back()) {
    at = unknown.back();
    if (graph_.uses(at).size() > 1 || Twin(at).connected()) trace.fork = at;
    if (graph_.lasting(at) != kNone && !graph_.store(at).empty()) trace.stored = at;
    if (graph_.node(at.node).part) {
      trace.part = at.node;
      if (analysis::MayRepeat(graph_, {&at.node, 1})) trace.repeating_part = at.node;
    }
    traces_[graph_.port_number(at)] = trace;
  }
  return trace;
}

std::vector<Port> Tracer::Path(Port port) {
  const Port source = TraceUp(port).source;
  std::vector<Port> path;
  for (; port != source && path.size() + 1 < Decision::kLongestPath; port = StepUp(port))
    path.push_back(port);
  path.push_back(source);
  return path;
}

bool Tracer::HandsOn(Use use) const {
  const Role role = graph_.role(use.node);
  if (role == Role::kView) return use.index == 0 && !IsMerge(graph_, use.node) && !graph_.node(use.node).part;
  if (role == Role::kReturn) {
    return graph_.body_of(use.node) != kRoot && graph_.role(graph_.wrapper_of(use.node)) == Role::kCall;
  }
  return role == Role::kCall || (IsTensorMove(graph_, use.node) && graph_.operand_count(use.node) == 1 &&
                                 graph_.store({use.node, 0}).empty() && !graph_.converts(use.node));
}

std::vector<Port> Tracer::StepsDown(Port port) const {
  std::vector<Port> next;
  for (const Use use : graph_.uses(port)) {
    if (!HandsOn(use)) continue;
    if (graph_.role(use.node) == Role::kCopy) {
      next.push_back({use.node, 0});
    } else {
      next.insert(next.end(), flow_.handed_to(use).begin(), flow_.handed_to(use).end());
    }
  }
  return next;
}

// The endpoints of the next ports down must be known.
Endpoints Tracer::EndpointsAt(Port port) const {
  Endpoints endpoints;
  const auto add_output = [&](Use output) {
    if (output.node == kNone) return;
    if (endpoints.output.node == kNone) endpoints.output = output;
    if (flow_.paired_with(output.index) != flow_.paired_with(endpoints.output.index)) {
      endpoints.differing_output = output;
    }
  };
  for (const Use use : graph_.uses(port)) {
    if (use.node == graph_.return_node(kRoot)) {
      add_output(use);
    } else if (!HandsOn(use)) {
      endpoints.consumer = use;
    }
  }
  for (const Port next : StepsDown(port)) {
    const Endpoints& below = endpoints_[graph_.port_number(next)];
    if (endpoints.consumer.node == kNone) endpoints.consumer = below.consumer;
    add_output(below.output);
    add_output(below.differing_output);
  }
  return endpoints;
}

// The ports below one form a tree, so listing them level by level and going back puts children first.
Endpoints Tracer::TraceDown(Port port) {
  std::vector<Port> unknown;
  if (!endpoints_known_[graph_.port_number(port)]) unknown.push_back(port);
  for (std::size_t k = 0; k < unknown.size(); ++k) {
    for (const Port next : StepsDown(unknown[k])) {
      if (!endpoints_known_[graph_.port_number(next)]) unknown.push_back(next);
    }
  }
  for (; !unknown.empty(); unknown.pop_back()) {
    endpoints_[graph_.port_number(unknown.back())] = EndpointsAt(unknown.back());
    endpoints_known_[graph_.port_number(unknown.back())] = true;
  }
  return endpoints_[graph_.port_number(port)];
}

}  // namespace copyproof
