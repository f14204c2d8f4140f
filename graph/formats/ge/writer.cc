// Writes a GE file: as an edit of the one that was read, where there is one, and else from scratch.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/attribute_names.h"
#include "graph/formats/ge/field_writer.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/input_limits.h"
#include "graph/formats/original.h"

namespace copyproof::formats {
namespace {

using ge_ir::GraphDef;
using ge_ir::ModelDef;
using ge_ir::OpDef;

const protobuf::FieldDescriptor& GraphField() {
  return *ModelDef::descriptor()->FindFieldByNumber(ModelDef::kGraphFieldNumber);
}
const protobuf::FieldDescriptor& OpField() {
  return *GraphDef::descriptor()->FindFieldByNumber(GraphDef::kOpFieldNumber);
}
const protobuf::FieldDescriptor& InputField() {
  return *OpDef::descriptor()->FindFieldByNumber(OpDef::kInputFieldNumber);
}

// The values of `kRankAttribute`.
class Ranks {
 public:
  explicit Ranks(const Graph& graph) : graph_(graph), of_uses_(graph.use_limit(), -1) {
    for (const NodeId id : graph.Nodes()) {
      for (std::uint32_t k = 0; k < graph.result_count(id); ++k) AddUses({id, k});
      const auto successors = graph.control_out(id);
      for (std::size_t rank = 0; rank < successors.size(); ++rank)
        of_controls_[Key(id, successors[rank])] = rank;
      in_file_order_ = in_file_order_ && std::ranges::is_sorted(successors);
    }
  }

  // Whether a reader would arrive at this order without being told.
  bool in_file_order() const { return in_file_order_; }

  std::vector<std::int64_t> Of(NodeId id, std::uint32_t operands) const {
    std::vector<std::int64_t> ranks(HasImpliedInput(graph_.node(id)) ? 1 : 0, -1);
    for (std::uint32_t k = 0; k < operands; ++k) ranks.push_back(of_uses_[graph_.use_number({id, k})]);
    for (const NodeId from : graph_.control_in(id)) ranks.push_back(of_controls_.at(Key(from, id)));
    return ranks;
  }

 private:
  static std::uint64_t Key(NodeId from, NodeId to) { return std::uint64_t{from} << 32 | to; }

  void AddUses(Port port) {
    std::int32_t rank = 0;
    Use previous;
    for (const Use use : graph_.uses(port)) {
      in_file_order_ = in_file_order_ && (rank == 0 || previous < use);
      of_uses_[graph_.use_number(use)] = rank++;
      previous = use;
    }
  }

  const Graph& graph_;
  std::vector<std::int32_t> of_uses_;
  std::unordered_map<std::uint64_t, std::uint32_t> of_controls_;
  bool in_file_order_ = true;
};

std::string EntryFor(const Graph& graph, Use use) {
  const Port from = graph.source(use);
  return from.connected() ? fmt::format("{}:{}", graph.node(from.node).name, from.index) : "";
}

void LowerInputs(const Graph& graph, NodeId id, std::uint32_t operands, OpDef& op) {
  if (HasImpliedInput(graph.node(id))) op.add_input("");
  for (std::uint32_t k = 0; k < operands; ++k) op.add_input(EntryFor(graph, {id, k}));
  for (const NodeId from : graph.control_in(id)) op.add_input(graph.node(from).name + ":-1");
}

void LowerRanks(const std::vector<std::int64_t>& ranks, ge_ir::AttrValue& value) {
  value.Clear();
  if (!ranks.empty()) value.mutable_list()->mutable_i()->Add(ranks.begin(), ranks.end());
}

bool SameInputs(const Graph& before, const Graph& after, NodeId id) {
  const auto same_name = [&](NodeId from) { return before.node(from).name == after.node(from).name; };
  for (std::uint32_t k = 0; k < after.operand_count(id); ++k) {
    const Port from = after.source({id, k});
    if (from != before.source({id, k}) || (from.connected() && !same_name(from.node))) return false;
  }
  return std::ranges::equal(before.control_in(id), after.control_in(id)) &&
         std::ranges::all_of(after.control_in(id), same_name);
}

// Writes graphs and ops that the source does not have.
class ScratchWriter {
 public:
  ScratchWriter(const Graph& graph, const Options* options, const Original* original, FieldWriter& out)
      : graph_(graph), options_(options), out_(out), names_(graph.body_limit()) {
    if (original == nullptr || original->has_ranks) ranks_.emplace(graph);
    if (original == nullptr && ranks_->in_file_order()) ranks_.reset();
    NameBodies(original);
  }

  const Ranks& ranks() const { return *ranks_; }
  const std::string& name(BodyId body) const { return names_[body]; }
  const std::string& unknown_dtype() const { return unknown_dtype_; }
  bool Exists(BodyId body) const { return body == kRoot || graph_.contains(graph_.body(body).wrapper); }

  void WriteGraph(BodyId body) {
    out_.Open(GraphField(), nullptr);
    WriteName(body);
    for (const NodeId id : graph_.NodesIn(body)) WriteOp(id);
    WriteAttributes(body);
    WriteOptions(body);
    out_.Close();
  }

  void WriteName(BodyId body) {
    fields_.Clear();
    fields_.set_name(names_[body]);
    out_.Put(fields_);
  }

  void WriteOp(NodeId id) {
    fields_.Clear();
    OpDef& op = *fields_.add_op();
    LowerNode(graph_, id, op);
    LowerInputs(graph_, id, graph_.operand_count(id), op);
    if (ranks_)
      LowerRanks(ranks_->Of(id, graph_.operand_count(id)), AddAttr(*op.mutable_attr(), kRankAttribute));
    for (const BodyId body : graph_.bodies(id)) op.add_subgraph_name(names_[body]);
    out_.Put(fields_);
    for (const Result& result : graph_.node(id).results) {
      if (!LowerDataType(result.type.dtype)) unknown_dtype_ = result.type.dtype;
    }
  }

  void WriteAttributes(BodyId body) {
    fields_.Clear();
    LowerAttributes(graph_.body(body).attributes, *fields_.mutable_attr());
    out_.Put(fields_);
  }

  void WriteOptions(BodyId body) {
    if (body != kRoot || options_ == nullptr) return;
    fields_.Clear();
    LowerOptions(*options_, *fields_.mutable_attr());
    out_.Put(fields_);
  }

 private:
  // A wrapper finds its bodies by name, so each needs one of its own.
  void NameBodies(const Original* original) {
    std::unordered_set<std::string> taken;
    std::vector<bool> named(graph_.body_limit());
    for (const auto& [name, body, outputs] :
         original == nullptr ? std::span<const Original::GeGraph>() : original->ge_graphs) {
      taken.insert(name);
      if (body == kNone || graph_.body(body).name != original->as_read.body(body).name) continue;
      names_[body] = name;
      named[body] = true;
    }
    const auto give_name = [&](BodyId body, const Node* wrapper, std::size_t position) {
      if (named[body]) return;
      std::string& name = names_[body];
      name = graph_.body(body).name.empty() ? DefaultGraphName(wrapper, position) : graph_.body(body).name;
      while (!taken.insert(name).second) name += fmt::format("_{}", body);
    };
    give_name(kRoot, nullptr, 0);
    for (const NodeId id : graph_.Nodes()) {
      for (std::size_t k = 0; k < graph_.bodies(id).size(); ++k)
        give_name(graph_.bodies(id)[k], &graph_.node(id), k);
    }
  }

  const Graph& graph_;
  const Options* options_;
  FieldWriter& out_;
  std::optional<Ranks> ranks_;  // Empty if the file goes without.
  std::vector<std::string> names_;
  std::string unknown_dtype_;
  GraphDef fields_;
};

// Walks the source field by field, and copies each that the edits leave true.
class EditWriter {
 public:
  EditWriter(const Graph& graph, const Original& original, bool new_options, FieldReader& in,
             FieldWriter& out, ScratchWriter& scratch)
      : graph_(graph),
        before_(original.as_read),
        original_(original),
        new_options_(new_options),
        in_(in),
        out_(out),
        scratch_(scratch) {
    if (original.has_ranks) ranks_before_.emplace(before_);
  }

  void WriteModel() {
    if (original_.bare_graph) return WriteGraph(original_.ge_graphs[0], nullptr);
    ModelDef fields;
    auto next = original_.ge_graphs.begin();
    in_.ForEach(in_.all(), *ModelDef::descriptor(), [&](const Field& field) {
      if (field.number != ModelDef::kGraphFieldNumber) return out_.Copy(field, fields);
      const Original::GeGraph& origin = *next++;
      if (origin.body == kNone) return out_.Copy(field, fields);
      if (!scratch_.Exists(origin.body)) return out_.Drop(field);
      WriteGraph(origin, &field);
    });
  }

 private:
  void WriteGraph(const Original::GeGraph& origin, const Field* graph_field) {
    const BodyId body = origin.body;
    const bool renamed = scratch_.name(body) != origin.name;
    const std::vector<NodeId> old_nodes = before_.NodesIn(body);
    auto next = old_nodes.begin();
    GraphDef fields;
    lost_names_.reset();
    outputs_ = &origin.outputs;
    next_output_ = 0;
    new_return_ = outputs_->NeedsNewOp(before_, graph_);
    marked_outputs_ = new_return_ ? std::vector<std::int64_t>() : outputs_->PlacesToMark(graph_);
    out_.Open(GraphField(), graph_field);
    if (renamed) scratch_.WriteName(body);
    const Span span = graph_field == nullptr ? in_.all() : *graph_field->inside;
    in_.ForEach(span, *GraphDef::descriptor(), [&](const Field& field) {
      switch (field.number) {
        case GraphDef::kOpFieldNumber:
          return WriteOp(*next++, field, fields);
        case GraphDef::kInputFieldNumber:
        case GraphDef::kOutputFieldNumber:
          return WriteEndpoints(old_nodes, field, fields);
        case GraphDef::kAttrFieldNumber:
          return WriteGraphAttr(body, field, fields);
        case GraphDef::kNameFieldNumber:
          return renamed ? out_.Drop(field) : out_.Copy(field, fields);
        default:
          return out_.Copy(field, fields);
      }
    });
    for (const NodeId id : graph_.NodesIn(body)) {
      if (id >= before_.node_limit()) scratch_.WriteOp(id);
    }
    if (new_return_ && !outputs_->has_op) scratch_.WriteOp(outputs_->node);
    if (HasNewMarks() && !marked_outputs_.empty()) {
      Attributes marks;
      marks.Set(marker::kOwnOutputs, marked_outputs_);
      fields.Clear();
      LowerAttributes(marks, *fields.mutable_attr());
      out_.Put(fields);
    }
    if (HasNewAttributes(body)) scratch_.WriteAttributes(body);
    scratch_.WriteOptions(body);
    out_.Close();
  }

  bool HasNewAttributes(BodyId body) const {
    return graph_.body(body).attributes != before_.body(body).attributes;
  }

  bool HasNewMarks() const { return marked_outputs_ != outputs_->marked; }

  // The others are in the graph's `output` list.
  std::uint32_t OwnOperands(NodeId id) const {
    return id == outputs_->node ? outputs_->own_operands : graph_.operand_count(id);
  }

  void Replace(const Field& field, protobuf::Message& fields) {
    out_.Drop(field);
    out_.Put(fields);
  }

  void WriteGraphAttr(BodyId body, const Field& field, GraphDef& fields) {
    const bool new_options = new_options_ && body == kRoot;
    if (!new_options && !HasNewAttributes(body) && !HasNewMarks()) return out_.Copy(field, fields);
    const auto stale = [&](const ge_ir::Attr& attr) {
      return (new_options && HoldsOptions(attr)) || (HasNewMarks() && attr.key() == marker::kOwnOutputs) ||
             (HasNewAttributes(body) && std::ranges::count(attr::kOfBodies, attr.key()) > 0);
    };
    in_.Parse(field.whole, fields);
    AttrList& attrs = *fields.mutable_attr();
    if (std::ranges::none_of(attrs, stale)) return out_.Copy(field, fields);
    attrs.erase(std::remove_if(attrs.begin(), attrs.end(), stale), attrs.end());
    Replace(field, fields);
  }

  // A graph's `input` and `output` lists name ports too.
  void WriteEndpoints(std::span<const NodeId> old_nodes, const Field& field, GraphDef& fields) {
    if (!lost_names_) {
      lost_names_.emplace();
      for (const NodeId id : old_nodes) {
        const std::string& name = before_.node(id).name;
        if (!graph_.contains(id) || graph_.node(id).name != name) lost_names_->emplace(name, id);
      }
    }
    const bool bound = field.number == GraphDef::kOutputFieldNumber && graph_.contains(outputs_->node);
    if (lost_names_->empty() && !bound) return out_.Copy(field, fields);
    in_.Parse(field.whole, fields);
    auto& entries =
        field.number == GraphDef::kInputFieldNumber ? *fields.mutable_input() : *fields.mutable_output();
    std::vector<std::string> redirected;
    for (const std::string& entry : entries) {
      const std::uint32_t operand = bound ? outputs_->operands[next_output_++] : kNone;
      auto now = operand == kNone ? Redirected(entry) : EntryFor(graph_, {outputs_->node, operand});
      if (now || bound) redirected.push_back(std::move(now).value_or(""));  // Outputs keep their places.
    }
    if (std::ranges::equal(entries, redirected)) return out_.Copy(field, fields);
    entries.Assign(redirected.begin(), redirected.end());
    Replace(field, fields);
  }

  // A deleted copy's result is now its source. Empty if nothing stands for the port any more.
  std::optional<std::string> Redirected(const std::string& entry) const {
    const std::optional<Endpoint> endpoint = ParseEndpoint(entry);
    const auto lost = endpoint ? lost_names_->find(endpoint->node) : lost_names_->end();
    if (lost == lost_names_->end()) return entry;
    if (endpoint->port < 0 || endpoint->port >= before_.result_count(lost->second)) return std::nullopt;
    Port port = {lost->second, static_cast<std::uint32_t>(endpoint->port)};
    // Counting the steps ends the walk even on a cycle, which a user's effects could make of copies.
    for (std::size_t steps = lost_names_->size(); !graph_.contains(port.node); --steps) {
      if (steps == 0 || !copyproof::IsCopy(before_.role(port.node))) return std::nullopt;
      port = before_.source({port.node, port.index});
      if (!port.connected()) return std::nullopt;
    }
    return fmt::format("{}:{}", graph_.node(port.node).name, port.index);
  }

  bool SameNode(NodeId id) const {
    const auto same_name = [&](BodyId body) { return graph_.body(body).name == before_.body(body).name; };
    return graph_.node(id) == before_.node(id) && std::ranges::equal(graph_.bodies(id), before_.bodies(id)) &&
           std::ranges::all_of(graph_.bodies(id), same_name);
  }

  void WriteOp(NodeId id, const Field& field, GraphDef& fields) {
    if (!graph_.contains(id)) return out_.Drop(field);
    if (!SameNode(id) || (id == outputs_->node && new_return_)) {
      out_.Drop(field);
      return scratch_.WriteOp(id);
    }
    const bool same_inputs = SameInputs(before_, graph_, id);
    const bool same_ranks =
        !ranks_before_ || ranks_before_->Of(id, OwnOperands(id)) == scratch_.ranks().Of(id, OwnOperands(id));
    if (same_inputs && same_ranks) return out_.Copy(field, fields);
    if (!out_.changes_encoding()) return RewireInPlace(id, field);
    in_.Parse(field.whole, fields);
    OpDef& op = *fields.mutable_op(0);
    op.clear_input();
    LowerInputs(graph_, id, OwnOperands(id), op);
    UpdateRanks(id, op);
    out_.Put(fields);
  }

  void UpdateRanks(NodeId id, OpDef& op) const {
    for (ge_ir::Attr& attr : *op.mutable_attr()) {
      if (attr.key() == kRankAttribute)
        LowerRanks(scratch_.ranks().Of(id, OwnOperands(id)), *attr.mutable_value());
    }
  }

  void RewireInPlace(NodeId id, const Field& op_field) {
    bool inputs_written = false;
    const auto write_inputs = [&] {
      if (std::exchange(inputs_written, true)) return;
      op_.Clear();
      LowerInputs(graph_, id, OwnOperands(id), op_);
      out_.PutList(op_, InputField());
    };
    out_.Open(OpField(), &op_field);
    in_.ForEach(*op_field.inside, *OpDef::descriptor(), [&](const Field& field) {
      if (field.number == OpDef::kAttrFieldNumber) return WriteOpAttr(id, field);
      if (field.number != OpDef::kInputFieldNumber) return out_.Copy(field, op_);
      out_.Drop(field);
      write_inputs();
    });
    write_inputs();
    out_.Close();
  }

  void WriteOpAttr(NodeId id, const Field& field) {
    if (field.whole.in(in_.content()).find(kRankAttribute) == std::string_view::npos)
      return out_.Copy(field, op_);
    in_.Parse(field.whole, op_);
    UpdateRanks(id, op_);
    Replace(field, op_);
  }

  const Graph& graph_;
  const Graph& before_;
  const Original& original_;
  bool new_options_;
  FieldReader& in_;
  FieldWriter& out_;
  ScratchWriter& scratch_;
  std::optional<Ranks> ranks_before_;
  // The nodes of the graph being written that are gone or renamed. Filled when first needed.
  std::optional<std::unordered_map<std::string_view, NodeId>> lost_names_;
  // Of the graph being written, too.
  const OutputList* outputs_ = nullptr;
  std::size_t next_output_ = 0;
  bool new_return_ = false;
  std::vector<std::int64_t> marked_outputs_;
  OpDef op_;
};

// Variables of one name are one buffer, so GE expects those.
const std::string* NameInTwoBodies(const Graph& graph) {
  std::unordered_set<std::string_view> names;
  for (const NodeId id : graph.Nodes()) {
    if (graph.role(id) != Role::kVariable && !names.insert(graph.node(id).name).second)
      return &graph.node(id).name;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> WriteGe(const Graph& graph, const Options* options, const Original* original,
                                 Format format, const Sink& sink) {
  const bool text = format == Format::kGeText;
  const std::unique_ptr<FieldReader> in = original != nullptr ? FieldReaderOf(*original) : nullptr;
  FieldWriter out(in.get(), text, sink);
  ScratchWriter scratch(graph, options, original, out);
  if (in) EditWriter(graph, *original, options != nullptr, *in, out, scratch).WriteModel();
  for (BodyId body = in ? original->as_read.body_limit() : kRoot; body < graph.body_limit(); ++body) {
    if (scratch.Exists(body)) scratch.WriteGraph(body);
  }
  out.Finish();
  if (!text && out.size() > kMaxBinaryBytes) throw BadInput("it would exceed protobuf's limit of 2 GiB");

  std::vector<std::string> warnings;
  if (in && !text && !in->unknown_names().empty()) {
    warnings.push_back(fmt::format("fields or values whose numbers are unknown are left out: {}",
                                   fmt::join(in->unknown_names(), ", ")));
  }
  if (out.dropped_unknown_fields()) warnings.emplace_back("fields whose names are unknown are left out");
  if (!scratch.unknown_dtype().empty()) {
    warnings.push_back(
        fmt::format("GE has no type '{}'; it is written as undefined", scratch.unknown_dtype()));
  }
  if (const std::string* name = in ? nullptr : NameInTwoBodies(graph)) {
    warnings.push_back(fmt::format("'{}' names nodes in two bodies, and GE takes names to be unique", *name));
  }
  return warnings;
}

}  // namespace copyproof::formats
