// Builds a graph from a GE file, text or binary.
#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/attribute_names.h"
#include "graph/formats/ge/copy_types.h"
#include "graph/formats/ge/doubts.h"
#include "graph/formats/ge/field_reader.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/ge/op_reader.h"
#include "graph/formats/ge/read_ahead.h"
#include "graph/formats/ge/torchair.h"
#include "graph/formats/notation/defaults.h"
#include "graph/formats/original.h"
#include "graph/nodes_by_name.h"

namespace copyproof::formats {
namespace {

using ge_ir::GraphDef;
using ge_ir::ModelDef;
constexpr std::int64_t kUnranked = std::numeric_limits<std::int64_t>::max();

struct FileGraph {
  std::size_t place = BadInput::kNowhere;
  std::size_t first_op = 0;  // Among all the file's.
  std::size_t end_op = 0;
  Attributes attributes;
  bool open = false;  // Its ops, or those of a body inside it, are being read.
};

// An edge whose producer may not have been read yet.
struct Edge {
  NodeId to = kNone;
  std::uint32_t operand = kNone;  // kNone for a control edge.
  std::string_view from;
  std::int64_t port = 0;
  std::pair<std::int64_t, std::size_t> order;  // Its rank, then its place in the file.
};

// A graph whose ops are being read. Bodies come right after their wrapper, as they do in the notation.
struct Frame {
  std::size_t graph = 0;
  std::size_t next_op = 0;
  std::vector<Edge> edges;
  NodeId wrapper = kNone;                                 // The last op read...
  std::vector<std::string> unread_bodies;                 // ...and its bodies, the next one last.
  std::optional<OutputList::ResultCounts> result_counts;  // Filled when first needed.
};

BadInput OnnxRefusal(std::string_view name) {
  std::string file = std::filesystem::path(name).stem().string();
  const std::string_view prefix = "ge_onnx_";
  file = file.starts_with(prefix) ? file.substr(prefix.size()) : "*";
  return BadInput(fmt::format(
      "this is an ONNX view of a graph. It lacks output names, reuse_input_index, the links to subgraphs and "
      "the options, so what aliases what cannot be told. Use the same stage's ge_proto_{}.txt, which GE "
      "writes when DUMP_GRAPH_FORMAT is unset or includes ge_proto",
      file));
}

const OpForms* FormsToReuse(const Original* similar, Format format, const Graph& graph) {
  const bool alike = similar != nullptr && similar->format == format &&
                     similar->as_read.shared_operators() == graph.shared_operators();
  return alike ? similar->op_forms.get() : nullptr;
}

class GeReader {
 public:
  GeReader(Original& original, Document& document, const Original* similar,
           std::set<std::string> unknown_names)
      : in_(FieldReaderOf(original)),
        original_(original),
        document_(document),
        graph_(document.graph),
        unknown_names_(std::move(unknown_names)),
        earlier_forms_(FormsToReuse(similar, original.format, graph_)),
        ops_(*in_, graph_.operators(), *forms_, earlier_forms_) {}

  void Read(std::string_view name, const ReadSettings& settings) {
    IndexModel(name);
    ahead_ =
        ReadAhead(original_, op_spans_, graphs_[0].end_op, graph_.operators(), earlier_forms_, settings.jobs);
    graph_.Reserve(op_spans_.size() + graphs_.size());  // Each graph may get a NetOutput.
    for (Open(0, kNone); !frames_.empty();) Step();
    if (ahead_) {
      for (OpForms& forms : ahead_->forms) forms_->by_key.merge(forms.by_key);
      for (const std::string& unknown : ahead_->unknown_names) in_->NoteUnknown(unknown);
    }
    InferTypes(untyped_copies_, graph_);
    CheckUnusedGraphs();
    document_.from_torchair =
        original_.bare_graph || (has_torchairs_descriptors_ && !document_.options_recorded);
    Warn();
    FinishReading(graph_, original_.file_options, settings,
                  [&](NodeId id) { return id == kNone ? options_place_ : places_[id]; });
  }

 private:
  void IndexModel(std::string_view name) {
    ModelDef scratch;
    bool has_ops = false;
    std::vector<Span> others;
    in_->ForEach(in_->all(), *ModelDef::descriptor(), [&](const Field& field) {
      if (field.name == "ir_version" || field.name == "producer_name") throw OnnxRefusal(name);
      if (field.number == ModelDef::kGraphFieldNumber) return IndexGraph(name, Inside(field));
      has_ops = has_ops || (in_->is_text() ? field.name == "op" : field.number == GraphDef::kOpFieldNumber);
      if (has_ops) return;
      guard_.AddPorts(1, in_->place(field.whole));
      others.push_back(field.whole);
    });
    if (has_ops && !graphs_.empty()) throw BadInput("an op stands outside every graph; is a '}' misplaced?");
    original_.bare_graph = has_ops;
    if (has_ops) return IndexGraph(name, in_->all());
    if (graphs_.empty()) throw BadInput("the file holds no graph");
    for (const Span span : others) in_->Parse(span, scratch);
  }

  Span Inside(const Field& field) const {
    if (field.inside) return *field.inside;
    throw BadInput(in_->is_text() ? fmt::format("expected one {0}, as in {0} {{ ... }}", field.name)
                                  : fmt::format("byte {}: the field here is damaged", field.whole.begin),
                   in_->place(field.whole));
  }

  void IndexGraph(std::string_view file_name, Span span) {
    guard_.AddNode(in_->place(span));
    FileGraph graph = {.place = in_->place(span), .first_op = op_spans_.size()};
    GraphDef header;
    GraphDef scratch;
    in_->ForEach(span, *GraphDef::descriptor(), [&](const Field& field) {
      if (field.name == "node") throw OnnxRefusal(file_name);
      if (field.number == GraphDef::kOpFieldNumber) {
        guard_.AddNode(in_->place(field.whole));
        return op_spans_.push_back(Inside(field));
      }
      in_->Parse(field.whole, scratch);
      if (graphs_.empty() && std::ranges::any_of(scratch.attr(), HoldsOptions)) {
        options_place_ = std::min(options_place_, in_->place(field.whole));
      }
      header.MergeFrom(scratch);
    });
    graph.end_op = op_spans_.size();
    graph.attributes = LiftAttributes(header.attr(), attr::kOfBodies);
    if (graphs_.empty()) {
      document_.file_options = LiftOptions(header.attr());
      document_.options_recorded = document_.file_options.has_value();
      original_.file_options = document_.file_options.value_or(Options());
    } else if (!header.name().empty() && !graphs_by_name_.emplace(header.name(), graphs_.size()).second) {
      throw BadInput(fmt::format("the graph name '{}' is used twice", header.name()), graph.place);
    }
    graphs_.push_back(std::move(graph));
    const auto& marked = AttrOrEmpty(header.attr(), marker::kOwnOutputs).list().i();
    guard_.AddPorts(header.output_size(), in_->place(span));
    original_.ge_graphs.push_back({.name = header.name(),
                                   .outputs = {.entries = {header.output().begin(), header.output().end()},
                                               .marked = {marked.begin(), marked.end()}}});
  }

  BadInput At(NodeId id, std::string_view cause) const {
    return BadInput(fmt::format("node '{}': {}", graph_.node(id).name, cause), places_[id]);
  }

  void Open(std::size_t index, NodeId wrapper) {
    SizeGuard::CheckDepth(frames_.size(), graphs_[index].place);
    Original::GeGraph& origin = original_.ge_graphs[index];
    const std::string default_name =
        wrapper == kNone ? DefaultGraphName(nullptr, 0)
                         : DefaultGraphName(&graph_.node(wrapper), graph_.bodies(wrapper).size());
    origin.body = wrapper == kNone ? kRoot : graph_.AddBody(wrapper);
    if (origin.name != default_name) graph_.SetBodyName(origin.body, origin.name);
    graph_.body_attributes(origin.body) = std::move(graphs_[index].attributes);
    graphs_[index].open = true;
    frames_.push_back({.graph = index, .next_op = graphs_[index].first_op});
    frames_.back().edges.reserve(2 * (graphs_[index].end_op - graphs_[index].first_op));
  }

  void OpenBody(const std::string& name, NodeId wrapper) {
    const auto found = graphs_by_name_.find(name);
    if (found == graphs_by_name_.end() && name != original_.ge_graphs[0].name) {
      throw At(wrapper, fmt::format("its body '{}' is missing; is the file cut short?", name));
    }
    const std::size_t index = found == graphs_by_name_.end() ? 0 : found->second;
    if (graphs_[index].open) throw At(wrapper, fmt::format("the body '{}' contains itself", name));
    if (const BodyId body = original_.ge_graphs[index].body; body != kNone) {
      throw At(wrapper, fmt::format("the body '{}' is used twice: it belongs to '{}' already", name,
                                    graph_.node(graph_.body(body).wrapper).name));
    }
    Open(index, wrapper);
  }

  void Step() {
    Frame& frame = frames_.back();
    if (!frame.unread_bodies.empty()) {
      const std::string name = std::move(frame.unread_bodies.back());
      frame.unread_bodies.pop_back();
      if (!name.empty()) OpenBody(name, frame.wrapper);
    } else if (FileGraph& graph = graphs_[frame.graph]; frame.next_op < graph.end_op) {
      ReadOp(frame.next_op++, frame);
    } else {
      AddListedReturn(frame);
      AddEdges(frame);
      DoubtAddedOrder(frame);
      graph.open = false;
      frames_.pop_back();
    }
  }

  const Op& OpAt(std::size_t index, Op& scratch) {
    if (ahead_) return ahead_->ops[index];
    ops_.Read(op_spans_[index], index < graphs_[0].end_op, scratch);
    return scratch;
  }

  void ReadOp(std::size_t index, Frame& frame) {
    const BodyId body = original_.ge_graphs[frame.graph].body;
    const Span span = op_spans_[index];
    const Op& op = OpAt(index, op_);
    const OpForm& form = *op.form;
    guard_.AddPorts(op.ports(), in_->place(span));
    Node node = form.node;
    node.name = op.name;
    try {
      ReadInputs(op, frame.edges);
    } catch (const BadInput& bad) {
      throw BadInput(fmt::format("node '{}': {}", op.name, bad.what()), in_->place(span));
    }
    if (node.type == "NetOutput") BindOutputs(frame, node, &op);
    frame.wrapper = graph_.AddNode(body, std::move(node));
    places_.push_back(in_->place(span));
    for (const UntypedCopy& copy : form.untyped_copies)
      untyped_copies_.emplace_back(copy).result.node = frame.wrapper;
    frame.unread_bodies.assign(form.bodies.rbegin(), form.bodies.rend());
    has_torchairs_descriptors_ |= form.has_torchairs_descriptors;
    original_.has_unlifted_attributes |= form.has_unlifted_attributes;
    original_.has_ranks |= form.ranks.has_value();
  }

  // A node's operands are fixed when it is added, and the list may name ops that come after it.
  const OutputList::ResultCounts& ResultCounts(Frame& frame) {
    if (frame.result_counts) return *frame.result_counts;
    OutputList::ResultCounts& counts = frame.result_counts.emplace();
    Op scratch;
    for (std::size_t k = graphs_[frame.graph].first_op; k < graphs_[frame.graph].end_op; ++k) {
      const Op& op = OpAt(k, scratch);
      counts.emplace(op.name, op.form->node.results.size());
    }
    return counts;
  }

  // `node` is the next to be added. `op` is null if the file has none for it.
  void BindOutputs(Frame& frame, Node& node, const Op* op) {
    OutputList& list = original_.ge_graphs[frame.graph].outputs;
    if (list.entries.empty() || list.node != kNone) return;
    list.node = graph_.node_limit();
    list.has_op = op != nullptr;
    std::vector<std::string> inputs;
    for (std::size_t k = 0; op != nullptr && k < op->inputs.size() && inputs.size() < node.operands.size();
         ++k) {
      const std::optional<Endpoint> from = ParseEndpoint(op->inputs[k]);
      if (!from || from->port >= 0) inputs.emplace_back(op->inputs[k]);
    }
    for (const std::size_t k :
         list.Bind(node, inputs, [&]() -> const auto& { return ResultCounts(frame); })) {
      const Endpoint from = ParseEndpoint(list.entries[k]).value_or(Endpoint());
      frame.edges.push_back(
          {list.node, list.operands[k], from.node, from.port, {kUnranked, frame.edges.size()}});
    }
  }

  // Without a NetOutput, entry k of a body's list is the wrapper's result k.
  void AddListedReturn(Frame& frame) {
    Original::GeGraph& origin = original_.ge_graphs[frame.graph];
    OutputList& list = origin.outputs;
    if (list.entries.empty() || list.node != kNone) return;
    const NodeId wrapper_id = graph_.body(origin.body).wrapper;
    const Node* wrapper = wrapper_id == kNone ? nullptr : &graph_.node(wrapper_id);
    const std::size_t position = wrapper == nullptr ? 0 : graph_.bodies(wrapper_id).size() - 1;
    Node node = {.name = DefaultReturnName(wrapper, position), .type = "NetOutput"};
    while (ResultCounts(frame).contains(node.name)) node.name += '_';
    BindOutputs(frame, node, nullptr);
    if (node.operands.empty()) {
      list.node = kNone;
      return;
    }
    if (ReturnsByPosition(wrapper, position)) {
      const bool loop = graph_.construct(wrapper_id) == Construct::kLoop;
      const std::size_t results = loop ? wrapper->operands.size() : wrapper->results.size();
      for (std::uint32_t k = 0; k < std::min(results, list.operands.size()); ++k) {
        if (list.operands[k] != kNone) node.operands[list.operands[k]].returns = k;
      }
    }
    graph_.AddNode(origin.body, std::move(node));
    places_.push_back(graphs_[frame.graph].place);
  }

  void DoubtAddedOrder(const Frame& frame) {
    const Original::GeGraph& origin = original_.ge_graphs[frame.graph];
    if (origin.body != kRoot && origin.outputs.AddsOrder(graph_)) {
      Doubt(
          graph_, graph_.body(origin.body).wrapper,
          "has a body whose output list names a tensor that its NetOutput does not wait for; connect that to "
          "the NetOutput, or take it off the list");
    }
  }

  void ReadInputs(const Op& op, std::vector<Edge>& edges) {
    const OpForm& form = *op.form;
    int operand = 0;
    for (std::size_t k = 0; k < op.inputs.size(); ++k) {
      const std::string_view entry = op.inputs[k];
      if (entry.find(':') == std::string::npos) {
        if (!entry.empty() && portless_input_.empty())
          portless_input_ = fmt::format("'{}' of '{}'", entry, op.name);
        ++operand;
        continue;
      }
      const std::optional<Endpoint> from = ParseEndpoint(entry);
      if (!from) throw BadInput(fmt::format("input '{}' does not end in a port number", entry));
      Edge edge = {.to = graph_.node_limit(), .from = from->node, .port = from->port};
      const bool ranked = form.ranks && k < form.ranks->size();
      edge.order = {ranked ? (*form.ranks)[k] : kUnranked, edges.size()};
      if (from->port >= 0) {
        if (operand >= form.input_descs) {
          throw BadInput(
              fmt::format("input port {} is out of range: it has {} input_desc", operand, form.input_descs));
        }
        edge.operand = operand++;
      }
      edges.push_back(edge);
    }
  }

  // In order of rank, which gives each port its consumers in the order that GE had them.
  void AddEdges(Frame& frame) {
    const std::vector<NodeId> nodes = graph_.NodesIn(original_.ge_graphs[frame.graph].body);
    NodesByName by_name(graph_, nodes.size());
    for (const NodeId id : nodes) {
      if (!by_name.Add(id) && !graph_.node(id).name.empty())
        throw At(id, "the name is used twice in one graph");
    }
    if (original_.has_ranks) std::ranges::sort(frame.edges, {}, &Edge::order);
    for (const Edge& edge : frame.edges) {
      const NodeId from = by_name.Find(edge.from);
      if (from == kNone) {
        throw At(edge.to, fmt::format("dangling edge: its graph has no node '{}'", edge.from));
      }
      if (edge.operand == kNone) {
        graph_.AddControl({from, edge.to});
      } else if (edge.port < graph_.result_count(from)) {
        graph_.Connect({edge.to, edge.operand}, {from, static_cast<std::uint32_t>(edge.port)});
      } else {
        throw At(edge.to, fmt::format("output port {} of '{}' is out of range: it has {} output_desc",
                                      edge.port, edge.from, graph_.result_count(from)));
      }
    }
  }

  // They are written back, so they must not be damaged.
  void CheckUnusedGraphs() {
    ge_ir::OpDef op;
    for (std::size_t k = 0; k < graphs_.size(); ++k) {
      if (original_.ge_graphs[k].body != kNone) continue;
      for (std::size_t at = graphs_[k].first_op; at < graphs_[k].end_op; ++at) in_->Parse(op_spans_[at], op);
    }
  }

  void Warn() {
    std::vector<std::string>& warnings = document_.warnings;
    const auto& origins = original_.ge_graphs;
    if (const auto unused = std::ranges::find(origins, kNone, &Original::GeGraph::body);
        unused != origins.end()) {
      warnings.push_back(fmt::format("graphs that no node runs are left alone: '{}', {} in all", unused->name,
                                     std::ranges::count(origins, kNone, &Original::GeGraph::body)));
    }
    if (!portless_input_.empty()) {
      warnings.push_back(
          fmt::format("input {} names no port, so it is unconnected, as for GE", portless_input_));
    }
    const auto dangles = [](const Original::GeGraph& origin) { return !origin.outputs.dangling.empty(); };
    if (const auto origin = std::ranges::find_if(origins, dangles); origin != origins.end()) {
      warnings.push_back(
          fmt::format("'{}' in the output list of graph '{}' names no result, and is passed over",
                      origin->outputs.dangling, origin->name));
    }
    std::set<std::string> unknown = in_->unknown_names();
    unknown.merge(unknown_names_);
    unknown.erase(FieldReader::kAttrGroups);
    if (unknown.empty()) {
      original_.op_forms = forms_;  // A form does not say what was passed over in it.
    } else {
      warnings.push_back(
          fmt::format("unknown fields or values are taken to have no effect: {}", fmt::join(unknown, ", ")));
    }
  }

  std::unique_ptr<FieldReader> in_;
  Original& original_;
  Document& document_;
  Graph& graph_;
  std::set<std::string> unknown_names_;  // From before `in_`.
  SizeGuard guard_;
  std::shared_ptr<OpForms> forms_ = std::make_shared<OpForms>();
  const OpForms* earlier_forms_;
  OpReader ops_;
  std::vector<Span> op_spans_;
  std::optional<OpsReadAhead> ahead_;
  std::vector<FileGraph> graphs_;
  std::unordered_map<std::string, std::size_t> graphs_by_name_;  // The root aside.
  std::vector<Frame> frames_;
  std::vector<std::size_t> places_;  // By node id.
  std::size_t options_place_ = BadInput::kNowhere;
  std::string portless_input_;
  std::vector<UntypedCopy> untyped_copies_;
  bool has_torchairs_descriptors_ = false;
  Op op_;  // Reused, to spare allocations.
};

}  // namespace

void ReadGe(std::string_view name, Original& original, const ReadSettings& settings, Document& document) {
  std::set<std::string> unknown_names;
  if (original.format == Format::kGeText && IsPbtxt(original.content)) {
    original.content = GraphOfPbtxt(original.content, unknown_names);
    original.format = Format::kGeBinary;
  }
  if (original.format == Format::kGeText) original.outline = OutlineOfText(original.content);
  if (settings.operators) document.graph.SetOperators(settings.operators);
  GeReader(original, document, settings.similar.get(), std::move(unknown_names)).Read(name, settings);
}

}  // namespace copyproof::formats
