#include "fuzz/reduce/signature.h"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>

namespace copyproof {
namespace {

bool AnyResult(const Graph& graph, NodeId id, const auto& holds) {
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    if (holds(Port{id, k})) return true;
  }
  return false;
}

bool Stores(const Graph& graph, NodeId id) {
  return id != kNone && AnyResult(graph, id, [&](Port port) { return !graph.store(port).empty(); });
}

// The operand that the node overwrites, or kNone.
std::uint32_t WrittenOperand(const Graph& graph, NodeId id) {
  if (graph.role(id) != Role::kOperator && graph.role(id) != Role::kWriteBack) return kNone;
  for (std::uint32_t k = 0; k < graph.result_count(id); ++k) {
    if (graph.aliased_operand({id, k}) != kNone) return graph.aliased_operand({id, k});
  }
  for (std::uint32_t k = 0; k < graph.operand_count(id); ++k) {
    if (graph.writes({id, k})) return k;
  }
  return kNone;
}

// What lies between a writer and the buffer that it writes.
std::string_view WriterShape(const Graph& graph, Use written) {
  const Port source = graph.source(written);
  if (!source.connected()) return "writer";
  const Role role = graph.role(source.node);
  if (role == Role::kView) return "writer-behind-view";
  return role == Role::kParameter || IsWrapper(role) ? "writer-across-body" : "writer";
}

// What put the wrong contents there.
std::string_view OverwriterShape(const Graph& graph, const Counterexample& failure) {
  const bool written = failure.seen && failure.seen->kind == Origin::Kind::kWrite;
  if (!failure.overwriter || (!written && failure.seen && failure.seen->moment == *failure.overwriter)) {
    return "write-missed";
  }
  if (failure.overwriter->phase == Phase::kCopyBack) return "loop-slot";
  const NodeId id = graph.Find(failure.overwriter->node);
  if (id == kNone) return "new-copy";
  if (const std::uint32_t k = WrittenOperand(graph, id); k != kNone) return WriterShape(graph, {id, k});
  if (Stores(graph, id)) return "store";
  return graph.reuse().pairs.empty() ? "write-missed" : "paired-output";
}

std::string_view SharedBufferShape(const Graph& graph, const Counterexample& failure) {
  if (failure.other == failure.at.node) return "two-outputs";
  return graph.InputNamed(failure.other) == kNone ? "variable" : "input";
}

std::string_view Shape(const Graph& graph, const Counterexample& failure) {
  const NodeId at = graph.Find(failure.at.node);
  switch (failure.obligation) {
    case Obligation::kOutputAlias:
      return SharedBufferShape(graph, failure);
    case Obligation::kOverlap:
      return at != kNone && graph.role(at) == Role::kLoop ? "loop-slots" : "operator";
    case Obligation::kOrder:
      return "edge-lost";
    case Obligation::kLayout:
    case Obligation::kProtected:
      if (failure.other.empty()) return "copy-gone";
      return failure.other == failure.at.node ? "marker-lost" : "copy-gone-round";
    default:
      return Stores(graph, graph.Find(failure.copy)) ? "store-lost" : OverwriterShape(graph, failure);
  }
}

}  // namespace

std::string Signature(const Graph& before, const Counterexample& counterexample) {
  return fmt::format("{}/{}", ToString(counterexample.obligation), Shape(before, counterexample));
}

}  // namespace copyproof
