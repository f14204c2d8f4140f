#include "graph/identity.h"

#include <algorithm>
#include <vector>

namespace copyproof {

// Effects are compared too, since a graph that was edited keeps those that it had, and `Finish` may find
// others.
class IdentityTest {
 public:
  IdentityTest(const Graph& a, const Graph& b) : a_(a), b_(b), twins_(a.node_limit(), kNone) {}

  bool Run() {
    const std::vector<NodeId> in_a = a_.Nodes();
    const std::vector<NodeId> in_b = b_.Nodes();
    if (in_a.size() != in_b.size() || a_.body_limit() != b_.body_limit() || a_.operators_ != b_.operators_ ||
        a_.options_ != b_.options_ || a_.reuse_ != b_.reuse_ || a_.has_parts() != b_.has_parts() ||
        a_.lasting_inputs_ != b_.lasting_inputs_ || a_.excerpted_lasting_ != b_.excerpted_lasting_) {
      return false;
    }
    for (std::size_t k = 0; k < in_a.size(); ++k) twins_[in_a[k]] = in_b[k];
    const auto same_buffer = [&](LastingBuffer x, const LastingBuffer& y) {
      x.node = Twin(x.node);
      return x == y;
    };
    const auto same_body = [&](const Graph::BodyLinks& x, const Graph::BodyLinks& y) {
      return x.body.name == y.body.name && Twin(x.body.wrapper) == y.body.wrapper &&
             x.body.attributes == y.body.attributes && SameSet(x.parameters, y.parameters) &&
             x.returned == y.returned && Twin(x.return_node) == y.return_node;
    };
    return std::ranges::equal(a_.lasting_, b_.lasting_, same_buffer) &&
           std::ranges::equal(a_.bodies_, b_.bodies_, same_body) && std::ranges::all_of(in_a, [&](NodeId id) {
             return SameNode(id, Twin(id)) && SamePorts(id, Twin(id));
           });
  }

 private:
  NodeId Twin(NodeId id) const { return id == kNone ? kNone : twins_[id]; }

  bool SameSet(std::span<const NodeId> in_a, std::span<const NodeId> in_b) const {
    std::vector<NodeId> wanted;
    for (const NodeId id : in_a) wanted.push_back(Twin(id));
    std::vector<NodeId> found(in_b.begin(), in_b.end());
    std::ranges::sort(wanted);
    std::ranges::sort(found);
    return wanted == found;
  }

  static Graph::NodeLinks WithoutPlaces(Graph::NodeLinks links) {
    links.first_operand = links.first_result = links.lists = 0;
    return links;
  }

  bool SameNode(NodeId x, NodeId y) const {
    const Description* in_a = a_.node(x).description.pointer.get();
    const Description* in_b = b_.node(y).description.pointer.get();
    return a_.node(x) == b_.node(y) &&
           (in_a == in_b || (in_a != nullptr && in_b != nullptr && *in_a == *in_b)) &&
           WithoutPlaces(a_.links_[x]) == WithoutPlaces(b_.links_[y]) &&
           std::ranges::equal(a_.bodies(x), b_.bodies(y)) && SameSet(a_.control_in(x), b_.control_in(y));
  }

  bool SamePorts(NodeId x, NodeId y) const {
    for (Use in_a = {x, 0}, in_b = {y, 0}; in_a.index < a_.operand_count(x); ++in_a.index, ++in_b.index) {
      const Port source = a_.source(in_a);
      if (Port{Twin(source.node), source.index} != b_.source(in_b) || a_.size(in_a) != b_.size(in_b) ||
          a_.operand_effects_[a_.use_number(in_a)] != b_.operand_effects_[b_.use_number(in_b)]) {
        return false;
      }
    }
    for (Port in_a = {x, 0}, in_b = {y, 0}; in_a.index < a_.result_count(x); ++in_a.index, ++in_b.index) {
      if (a_.aliased_operand(in_a) != b_.aliased_operand(in_b) || a_.lasting(in_a) != b_.lasting(in_b) ||
          a_.size(in_a) != b_.size(in_b)) {
        return false;
      }
    }
    return true;
  }

  const Graph& a_;
  const Graph& b_;
  std::vector<NodeId> twins_;  // By `a_`'s id.
};

bool Identical(const Graph& a, const Graph& b) { return IdentityTest(a, b).Run(); }

}  // namespace copyproof
