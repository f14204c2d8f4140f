// `Graph::Finish`: has the effects worked out, and refuses a graph that has no meaning.
#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "graph/effect_resolver.h"
#include "graph/graph.h"
#include "graph/nodes_by_name.h"
#include "graph/size_resolver.h"
#include "graph/traversal.h"

namespace copyproof {

class Finisher {
 public:
  explicit Finisher(Graph& graph) : graph_(graph) {}

  std::optional<Invalid> Run() {
    graph_.inputs_by_name_.clear();
    for (Graph::BodyLinks& body : graph_.bodies_) {
      body.parameters.clear();
      body.returned.clear();
      body.return_node = kNone;
    }
    EffectResolver effects(graph_);
    bool frozen = false;
    for (const NodeId id : graph_.Nodes()) {
      frozen = frozen || graph_.links_[id].frozen;
      if (const auto fault = effects.Resolve(id)) return At(id, *fault);
      if (graph_.role(id) == Role::kInput) graph_.inputs_by_name_.emplace(graph_.node(id).name, id);
      if (graph_.role(id) == Role::kParameter) graph_.bodies_[graph_.body_of(id)].parameters.push_back(id);
      if (auto fault = CheckNode(id)) return fault;
    }
    if (!frozen) effects.ResolveLastingBuffers();
    effects.CompareTypes();
    for (BodyId body = 0; body < graph_.body_limit() && !frozen; ++body) {
      if (auto fault = CheckNames(body)) return fault;
    }
    if (auto fault = CheckCycles()) return fault;
    if (auto fault = CheckOptions()) return fault;
    return frozen ? std::nullopt : ResolveSizes(graph_);
  }

 private:
  Invalid At(NodeId id, std::string_view cause) const {
    return {id, fmt::format("node '{}': {}", graph_.node(id).name, cause)};
  }

  std::optional<Invalid> CheckNode(NodeId id) {
    const Node& node = graph_.node(id);
    if (node.name.empty()) return Invalid{id, fmt::format("a node of type '{}' has no name", node.type)};
    if (node.type.empty()) return At(id, "it has no type");
    if (auto fault = CheckEdges(id)) return fault;
    for (std::uint32_t k = 0; k < node.results.size(); ++k) {
      for (const std::uint32_t operand : {graph_.aliased_operand({id, k}), node.results[k].alias}) {
        if (operand != kNone && operand >= node.operands.size()) {
          return At(id, fmt::format("result {} aliases operand {}, which is out of range", k, operand));
        }
      }
    }
    const Role role = graph_.role(id);
    if (role == Role::kParameter && node.index >= graph_.operand_count(graph_.wrapper_of(id))) {
      return At(id, fmt::format("operand {} of '{}' is out of range", node.index,
                                graph_.node(graph_.wrapper_of(id)).name));
    }
    if (node.part && (role != Role::kView || node.results.size() != 1))
      return At(id, "a view with 'at' needs an operand, one result and no bodies");
    if (node.rebinds && role != Role::kLoop) return At(id, "only a While with two bodies can rebind");
    if (role == Role::kBranch && node.operands.empty())
      return At(id, "it has bodies but no operand to select one");
    if (role == Role::kLoop && node.results.size() > node.operands.size()) {
      return At(id, "a While cannot have more results than operands");
    }
    return role == Role::kReturn ? BindReturn(id) : std::nullopt;
  }

  std::optional<Invalid> CheckEdges(NodeId id) const {
    std::optional<Invalid> fault;
    ForEachPredecessor(graph_, id, [&](NodeId from) {
      if (graph_.body_of(from) != graph_.body_of(id)) {
        fault = At(id, fmt::format("its edge from '{}' crosses into another body", graph_.node(from).name));
      }
    });
    return fault;
  }

  std::optional<Invalid> BindReturn(NodeId id) {
    Graph::BodyLinks& body = graph_.bodies_[graph_.body_of(id)];
    if (body.return_node != kNone) {
      return At(id,
                fmt::format("its graph has a NetOutput already, '{}'", graph_.node(body.return_node).name));
    }
    body.return_node = id;
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      if (!graph_.uses({id, k}).empty()) return At(id, "a NetOutput cannot feed another node");
    }
    const NodeId wrapper = body.body.wrapper;
    if (wrapper == kNone) return std::nullopt;
    const bool loop = graph_.role(wrapper) == Role::kLoop;
    if (loop && graph_.bodies(wrapper)[0] == graph_.body_of(id)) return std::nullopt;  // The condition.
    body.returned.assign(loop ? graph_.operand_count(wrapper) : graph_.result_count(wrapper), kNone);
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      const std::uint32_t result = graph_.node(id).operands[k].returns;
      if (result == kNone) continue;
      if (result >= body.returned.size()) {
        return At(id, fmt::format("result {} of '{}' is out of range", result, graph_.node(wrapper).name));
      }
      if (body.returned[result] != kNone) return At(id, fmt::format("it returns result {} twice", result));
      body.returned[result] = k;
    }
    return std::nullopt;
  }

  std::optional<Invalid> CheckNames(BodyId body) const {
    const std::vector<NodeId> nodes = graph_.NodesIn(body);
    NodesByName names(graph_, nodes.size());
    for (const NodeId id : nodes) {
      if (!names.Add(id)) return At(id, "the name is used twice in one graph");
    }
    return std::nullopt;
  }

  // Every node that the sort leaves out waits for another such node, so walking back from one finds a cycle.
  std::optional<Invalid> CheckCycles() const {
    std::vector<bool> sorted(graph_.node_limit());
    for (const NodeId id : TopologicalOrder(graph_)) sorted[id] = true;
    const std::vector<NodeId> nodes = graph_.Nodes();
    const auto left_out = std::ranges::find_if(nodes, [&](NodeId id) { return !sorted[id]; });
    if (left_out == nodes.end()) return std::nullopt;
    std::vector<NodeId> waits_for(graph_.node_limit(), kNone);
    NodeId at = *left_out;
    for (; waits_for[at] == kNone; at = waits_for[at]) {
      ForEachPredecessor(graph_, at, [&](NodeId from) {
        if (!sorted[from] && !IsBackEdge(graph_, from, at)) waits_for[at] = from;
      });
    }
    return At(at, fmt::format("it lies on a cycle, through '{}'", graph_.node(waits_for[at]).name));
  }

  std::optional<Invalid> CheckOptions() {
    auto reuse = Reuse::Parse(graph_.options());
    if (!reuse) return Invalid{kNone, reuse.error().message};
    const auto missing = [&](std::uint32_t input) { return graph_.lasting_input(input) == kNone; };
    const auto out_of_range = [](std::string_view what, std::uint32_t index) {
      return Invalid{kNone, fmt::format("option {}: {} {} is out of range: the graph has no such {}",
                                        kPairOption, what, index, what)};
    };
    std::erase_if(reuse->donated, missing);  // GE passes over these too.
    for (LastingBuffer& buffer : graph_.lasting_) {
      buffer.paired = false;
      buffer.donated = reuse->donated.contains(buffer.input);
    }
    for (const auto& [input, output] : reuse->pairs) {
      if (missing(input)) return out_of_range("input", input);
      if (output >= graph_.output_count()) return out_of_range("output", output);
      LastingBuffer& buffer = graph_.lasting_[graph_.lasting_input(input)];
      buffer.paired = true;
      buffer.donated = false;
    }
    graph_.reuse_ = *std::move(reuse);
    return std::nullopt;
  }

  Graph& graph_;
};

tl::expected<void, Invalid> Graph::Finish() {
  if (auto fault = Finisher(*this).Run()) return tl::unexpected(*std::move(fault));
  return {};
}

}  // namespace copyproof
