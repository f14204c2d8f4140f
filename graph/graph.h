// A nested graph: a root body, and the bodies of its calls, branches and loops, all in flat arrays, so that
// no walk over it has to recurse.
//
// Build or reshape one with the editing functions, then call `Finish`. Everything else in copyproof takes a
// finished graph. `Apply` (graph/deletion.h) and control edges that close no cycle keep it finished.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"
#include "graph/node.h"
#include "graph/operators.h"
#include "graph/options.h"

namespace copyproof {

struct Body {
  std::string name;        // May be empty.
  NodeId wrapper = kNone;  // kNone for the root.
  Attributes attributes;
};

// Why `Graph::Finish` refused a graph. A reader turns `node` into a place in its file.
struct Invalid {
  NodeId node = kNone;  // kNone: an option is at fault.
  std::string message;  // Names the node or the option.
};

using LastingId = std::uint32_t;

// A buffer that outlives the run. Several nodes and stores can stand for one.
struct LastingBuffer {
  enum class Kind : std::uint8_t { kInput, kVariable, kConstant } kind = Kind::kInput;
  std::string name;     // The variable's, or that of `node`.
  NodeId node = kNone;  // The first that stands for it. kNone for a variable that is only stored into.
  std::uint32_t input = kNone;  // The caller's index, if an option can name it.
  bool paired = false;
  bool donated = false;  // And not paired: the caller looks at a paired input again, as an output.
  // Whether its final contents count.
  bool is_state() const { return !paired && !donated; }
  bool operator==(const LastingBuffer&) const = default;
};

struct TensorSize {
  std::optional<std::int64_t> elements;
  bool near_parts = false;  // Aliases and copies link the tensor to a view of a part.
  bool conflict = false;    // They also link two tensors that must have one size, and are stated to differ.
  bool operator==(const TensorSize&) const = default;
};

class Graph {
 public:
  class UseRange;

  Graph();

  // Structure. Ids run up to `node_limit`; those of removed nodes stay readable, and have no edges.
  std::uint32_t node_limit() const { return static_cast<std::uint32_t>(nodes_.size()); }
  std::uint32_t body_limit() const { return static_cast<std::uint32_t>(bodies_.size()); }
  bool contains(NodeId id) const { return id < links_.size() && !links_[id].removed; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  const Body& body(BodyId id) const { return bodies_[id].body; }
  BodyId body_of(NodeId id) const { return links_[id].body; }
  NodeId wrapper_of(NodeId id) const { return body(body_of(id)).wrapper; }
  std::span<const BodyId> bodies(NodeId wrapper) const { return lists(wrapper).bodies; }
  std::vector<NodeId> Nodes() const;               // Of all bodies, by id.
  std::vector<NodeId> NodesIn(BodyId body) const;  // By id, which is file order.
  NodeId Find(std::string_view name) const;        // The first of that name, or kNone. Takes linear time.

  // Edges. They never cross from one body to another.
  std::uint32_t operand_count(NodeId id) const { return links_[id].operands; }
  std::uint32_t result_count(NodeId id) const { return links_[id].results; }
  Port source(Use use) const { return operand_links(use).source; }
  UseRange uses(Port port) const;  // In the order in which they were connected.
  std::span<const NodeId> control_in(NodeId id) const { return lists(id).control_in; }
  std::span<const NodeId> control_out(NodeId id) const { return lists(id).control_out; }
  bool HasControl(ControlEdge edge) const;

  // Dense numbers for side tables, below `port_limit` and `use_limit`.
  std::uint32_t port_number(Port port) const { return links_[port.node].first_result + port.index; }
  std::uint32_t use_number(Use use) const { return links_[use.node].first_operand + use.index; }
  std::uint32_t port_limit() const { return static_cast<std::uint32_t>(results_.size()); }
  std::uint32_t use_limit() const { return static_cast<std::uint32_t>(operands_.size()); }

  // Effects, from the markers and the operator table together. `Finish` works them out.
  Role role(NodeId id) const { return links_[id].role; }
  bool elementwise(NodeId id) const { return links_[id].elementwise; }
  bool clobbers(NodeId id) const { return links_[id].clobbers; }  // Only ever true of Role::kOperator.
  // Whether an operator overwrites the operand other than through a result: by `writes`, or by `clobber`.
  bool writes(Use use) const { return operand_effects_[use_number(use)].writes; }
  // The operand may belong to a written dynamic port, and the node has no port names that would tell.
  bool may_write(Use use) const { return operand_effects_[use_number(use)].may_write; }
  // Whether a result may lie on the operand: the node is elementwise, and their types are not known to
  // differ.
  bool admits_result(Use use) const { return operand_effects_[use_number(use)].admits_result; }
  bool converts(NodeId id) const { return links_[id].converts; }  // Only ever true of a copy or a write-back.
  // Whether a loop's slots are references, by its own marker or by its graph's. Else it copies back.
  bool rebinds(NodeId id) const { return links_[id].rebinds; }
  // For a copy or a write-back: the operand whose contents this result gets.
  std::uint32_t copied_operand(Port port) const {
    return role(port.node) == Role::kWriteBack ? 1 : port.index;
  }
  // Null for a type that is neither built in nor declared.
  const OperatorEffect* effect(NodeId id) const { return links_[id].effect; }
  Construct construct(NodeId id) const { return links_[id].construct; }  // Known before `Finish`, too.
  // For a view, an operator, a copy or a write-back: the operand whose buffer this result is, or is a part
  // of. Else kNone.
  std::uint32_t aliased_operand(Port port) const { return results_[port_number(port)].aliased_operand; }
  // For an operator or a copy: the name of what this result is written into. Else empty. It stands for
  // `InputNamed` if there is one, and for a variable otherwise, whether or not a node has the name.
  std::string_view store(Port port) const;
  NodeId InputNamed(std::string_view name) const;
  // The buffer of an input, a variable or a constant, or the one that a result is stored into. Else kNone.
  LastingId lasting(Port port) const { return results_[port_number(port)].lasting; }
  LastingId lasting_of(NodeId id) const { return links_[id].lasting; }  // Such a node need have no result.
  LastingId lasting_input(std::uint32_t index) const;                   // kNone if there is no such input.
  const std::vector<LastingBuffer>& lasting_buffers() const { return lasting_; }
  // Sizes, which only a graph with parts needs and has (graph/parts.h). A tensor has the size that is stated
  // of any tensor that is the same list as it, or is copied to or from it.
  bool has_parts() const { return !sizes_.empty(); }
  TensorSize size(Port port) const { return has_parts() ? sizes_[port_number(port)] : TensorSize{}; }
  TensorSize size(Use use) const { return has_parts() ? use_sizes_[use_number(use)] : TensorSize{}; }
  NodeId return_node(BodyId id) const { return bodies_[id].return_node; }  // kNone if there is none.
  // The operand of the body's NetOutput that becomes the wrapper's `result`; its node is kNone if none does.
  Use returned(BodyId id, std::uint32_t result) const;
  std::span<const NodeId> parameters(BodyId id) const { return bodies_[id].parameters; }
  // The root's outputs are the operands of its NetOutput.
  std::uint32_t output_count() const;
  const Options& options() const { return options_; }
  const Reuse& reuse() const { return reuse_; }  // Without donations of inputs that the graph lacks.
  const OperatorTable& operators() const { return *operators_; }

  // Editing. A node's numbers of operands and results are fixed when it is added.
  NodeId AddNode(BodyId body, Node node);
  void Reserve(std::size_t nodes);  // Only spares time.
  // For a graph that is an excerpt of `whole`. The node keeps the effects and the lasting buffers that it has
  // there, whatever else the excerpt holds. Data of a body becomes an input of its own if it lands in the
  // root.
  NodeId AddExcerpted(BodyId body, const Graph& whole, NodeId id);
  // The same for `narrowed`, whose operands and results stand for the listed ones of the node. Only a node
  // with no aliased result may lose an operand.
  NodeId AddExcerpted(BodyId body, const Graph& whole, NodeId id, Node narrowed,
                      std::span<const std::uint32_t> operands, std::span<const std::uint32_t> results);
  void DropStore(Port port);  // The result of an excerpted node gets a fresh buffer.
  // From now on `Finish` leaves each node that is here its effects and sizes, which edits of edges could
  // change.
  void FreezeEffects();
  // Makes a copy or a write-back the operator that it would be if it changed what it moves, and freezes.
  void TreatAsOperator(NodeId copy);
  BodyId AddBody(NodeId wrapper, std::string name = {});
  void ReplaceNode(NodeId id, Node node);  // Keeps the edges and the bodies.
  void RemoveNode(NodeId id);              // With its edges, and all that its bodies hold.
  void Connect(Use use, Port source);      // `Port{}` disconnects.
  void AddControl(ControlEdge edge);       // Does nothing if the edge exists.
  void RemoveControl(ControlEdge edge);
  void SetBodyName(BodyId id, std::string name) { bodies_[id].body.name = std::move(name); }
  Attributes& body_attributes(BodyId id) { return bodies_[id].body.attributes; }
  void SetOptions(Options options) { options_ = std::move(options); }
  void SetOperators(std::shared_ptr<const OperatorTable> operators);
  const std::shared_ptr<const OperatorTable>& shared_operators() const { return operators_; }

  // Works out the effects and checks the graph, in linear time.
  tl::expected<void, Invalid> Finish();

  // Undo covers `RemoveNode`, `Connect`, `AddControl` and `RemoveControl`, down to the order of every list.
  // Checkpoints nest; end each with `Undo` or `Keep`, the latest first.
  void Checkpoint() { checkpoints_.push_back(journal_.size()); }
  void Undo();
  void Keep();

 private:
  friend class Finisher;
  friend class EffectResolver;
  friend class SizeResolver;
  friend class IdentityTest;  // It must know of every member.

  // The uses of a port form a linked list, so that moving one takes constant time whatever the fan-out.
  struct OperandLinks {
    Use self;
    Port source;
    std::uint32_t previous = kNone;
    std::uint32_t next = kNone;
  };
  struct ResultLinks {
    std::uint32_t first = kNone;
    std::uint32_t last = kNone;
    std::uint32_t count = 0;
    std::uint32_t aliased_operand = kNone;
    LastingId lasting = kNone;
  };
  struct OperandEffects {
    bool writes = false;
    bool may_write = false;
    bool admits_result = false;
    bool operator==(const OperandEffects&) const = default;
  };
  // Walks read this and not the `Node`, which is five times as large.
  struct NodeLinks {
    BodyId body = kRoot;
    std::uint32_t first_operand = 0;
    std::uint32_t first_result = 0;
    std::uint32_t operands = 0;
    std::uint32_t results = 0;
    std::uint32_t lists = 0;  // In `lists_`.
    Role role = Role::kOperator;
    bool elementwise = false;
    bool clobbers = false;
    bool converts = false;
    bool rebinds = false;
    bool removed = false;
    bool frozen = false;
    bool marks_store = false;  // Some result is marked as stored.
    Construct construct = Construct::kOrdinary;
    LastingId lasting = kNone;
    const OperatorEffect* effect = nullptr;
    bool operator==(const NodeLinks&) const = default;
  };
  struct NodeLists {
    std::vector<NodeId> control_in;
    std::vector<NodeId> control_out;
    std::vector<BodyId> bodies;
  };
  struct BodyLinks {
    Body body;
    std::vector<NodeId> nodes;  // Removed ones too.
    std::vector<NodeId> parameters;
    std::vector<std::uint32_t> returned;
    NodeId return_node = kNone;
  };
  struct Change {
    enum class Kind : std::uint8_t { kConnected, kControlAdded, kControlRemoved, kNodeRemoved } kind;
    OperandLinks old_links;
    ControlEdge edge;  // `from` is the node of kNodeRemoved.
    std::uint32_t place_in_from = 0;
    std::uint32_t place_in_to = 0;
  };

  const OperandLinks& operand_links(Use use) const { return operands_[use_number(use)]; }
  const NodeLists& lists(NodeId id) const { return lists_[links_[id].lists]; }
  NodeLists& OwnLists(NodeId id);
  LastingId AddLasting(LastingBuffer buffer);
  void Link(const OperandLinks& links);
  void Unlink(Use use);
  void RemoveEdges(NodeId id);
  void Record(const Change& change);
  void Revert(const Change& change);

  std::vector<Node> nodes_;
  std::vector<NodeLinks> links_;
  std::vector<NodeLists> lists_;  // Most nodes need none, and share the first, which stays empty.
  std::vector<OperandLinks> operands_;
  std::vector<OperandEffects> operand_effects_;
  std::vector<ResultLinks> results_;
  std::vector<BodyLinks> bodies_;
  std::vector<TensorSize> sizes_;  // By port, and one more. Empty without parts.
  std::vector<TensorSize> use_sizes_;
  std::map<std::string, NodeId, std::less<>> inputs_by_name_;
  std::vector<LastingBuffer> lasting_;
  std::map<std::uint32_t, LastingId> lasting_inputs_;
  std::map<LastingId, LastingId> excerpted_lasting_;  // By the whole graph's id.
  Options options_;
  Reuse reuse_;
  std::shared_ptr<const OperatorTable> operators_;
  std::vector<Change> journal_;
  std::vector<std::size_t> checkpoints_;
};

// Editing the port's uses ends the life of its range: take `ToVector` first.
class Graph::UseRange {
 public:
  class Iterator {
   public:
    using value_type = Use;
    using difference_type = std::ptrdiff_t;
    Iterator() = default;
    Iterator(const Graph* graph, std::uint32_t at) : graph_(graph), at_(at) {}
    Use operator*() const { return graph_->operands_[at_].self; }
    Iterator& operator++() {
      at_ = graph_->operands_[at_].next;
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, Iterator(graph_, graph_->operands_[at_].next)); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const Graph* graph_ = nullptr;
    std::uint32_t at_ = kNone;
  };

  UseRange(Iterator first, std::uint32_t size) : first_(first), size_(size) {}
  Iterator begin() const { return first_; }
  Iterator end() const { return {}; }
  std::uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::vector<Use> ToVector() const;

 private:
  Iterator first_;
  std::uint32_t size_;
};

inline Graph::UseRange Graph::uses(Port port) const {
  const ResultLinks& links = results_[port_number(port)];
  return {{this, links.first}, links.count};
}

}  // namespace copyproof
