#include "graph/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace copyproof {
namespace {

// Searches from the back, where the edges of the latest edits are.
std::uint32_t EraseAndTellPlace(std::vector<NodeId>& list, NodeId id) {
  const auto place = std::prev(std::find(list.rbegin(), list.rend(), id).base());
  const auto index = static_cast<std::uint32_t>(place - list.begin());
  list.erase(place);
  return index;
}

bool MarksStore(const Node& node) {
  return std::ranges::any_of(node.results, [](const Result& result) { return !result.store.empty(); });
}

}  // namespace

std::vector<Use> Graph::UseRange::ToVector() const {
  std::vector<Use> all;
  all.reserve(size_);
  for (const Use use : *this) all.push_back(use);
  return all;
}

Graph::Graph() : lists_(1), bodies_(1), operators_(OperatorTable::BuiltIn()) {}

std::vector<NodeId> Graph::Nodes() const {
  std::vector<NodeId> live(links_.size());
  std::size_t count = 0;
  for (NodeId id = 0; id < links_.size(); ++id) {
    live[count] = id;
    count += links_[id].removed ? 0 : 1;
  }
  live.resize(count);
  return live;
}

std::vector<NodeId> Graph::NodesIn(BodyId body) const {
  std::vector<NodeId> live = bodies_[body].nodes;
  std::erase_if(live, [&](NodeId id) { return !contains(id); });
  return live;
}

NodeId Graph::Find(std::string_view name) const {
  for (NodeId id = 0; id < node_limit(); ++id) {
    if (contains(id) && nodes_[id].name == name) return id;
  }
  return kNone;
}

bool Graph::HasControl(ControlEdge edge) const {
  const auto out = control_out(edge.from);
  const auto in = control_in(edge.to);
  return out.size() <= in.size() ? std::ranges::find(out, edge.to) != out.end()
                                 : std::ranges::find(in, edge.from) != in.end();
}

std::string_view Graph::store(Port port) const {
  const bool writes = role(port.node) == Role::kOperator || role(port.node) == Role::kCopy;
  if (!writes || !links_[port.node].marks_store || aliased_operand(port) != kNone) return {};
  return nodes_[port.node].results[port.index].store;
}

NodeId Graph::InputNamed(std::string_view name) const {
  const auto found = inputs_by_name_.find(name);
  return found == inputs_by_name_.end() ? kNone : found->second;
}

LastingId Graph::lasting_input(std::uint32_t index) const {
  const auto found = lasting_inputs_.find(index);
  return found == lasting_inputs_.end() ? kNone : found->second;
}

Graph::NodeLists& Graph::OwnLists(NodeId id) {
  if (links_[id].lists == 0) {
    lists_.emplace_back();
    links_[id].lists = static_cast<std::uint32_t>(lists_.size() - 1);
  }
  return lists_[links_[id].lists];
}

LastingId Graph::AddLasting(LastingBuffer buffer) {
  const auto id = static_cast<LastingId>(lasting_.size());
  if (buffer.input != kNone) lasting_inputs_.emplace(buffer.input, id);
  lasting_.push_back(std::move(buffer));
  return id;
}

Use Graph::returned(BodyId id, std::uint32_t result) const {
  const BodyLinks& links = bodies_[id];
  if (result >= links.returned.size() || links.returned[result] == kNone) return {};
  return {links.return_node, links.returned[result]};
}

std::uint32_t Graph::output_count() const {
  return return_node(kRoot) == kNone ? 0 : operand_count(return_node(kRoot));
}

NodeId Graph::AddNode(BodyId body, Node node) {
  const NodeId id = node_limit();
  links_.push_back({.body = body,
                    .first_operand = use_limit(),
                    .first_result = port_limit(),
                    .operands = static_cast<std::uint32_t>(node.operands.size()),
                    .results = static_cast<std::uint32_t>(node.results.size()),
                    .marks_store = MarksStore(node),
                    .construct = ConstructOf(node)});
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) operands_.push_back({.self = {id, k}});
  operand_effects_.resize(operands_.size());
  results_.resize(results_.size() + node.results.size());
  if (has_parts()) {
    sizes_.resize(results_.size() + 1);
    use_sizes_.resize(operands_.size());
  }
  nodes_.push_back(std::move(node));
  bodies_[body].nodes.push_back(id);
  return id;
}

void Graph::Reserve(std::size_t nodes) {
  nodes_.reserve(nodes);
  links_.reserve(nodes);
  constexpr std::size_t kUsualPorts = 2;
  operands_.reserve(kUsualPorts * nodes);
  results_.reserve(kUsualPorts * nodes);
}

NodeId Graph::AddExcerpted(BodyId body, const Graph& whole, NodeId id) {
  std::vector<std::uint32_t> all(std::max(whole.operand_count(id), whole.result_count(id)));
  std::iota(all.begin(), all.end(), 0);
  return AddExcerpted(body, whole, id, whole.node(id), std::span(all).first(whole.operand_count(id)),
                      std::span(all).first(whole.result_count(id)));
}

NodeId Graph::AddExcerpted(BodyId body, const Graph& whole, NodeId id, Node narrowed,
                           std::span<const std::uint32_t> operands, std::span<const std::uint32_t> results) {
  const NodeId made = AddNode(body, std::move(narrowed));
  const auto adopt = [&](LastingId buffer) {
    if (buffer == kNone) return kNone;
    const auto [entry, added] = excerpted_lasting_.try_emplace(buffer, lasting_.size());
    if (added) lasting_[AddLasting(whole.lasting_[buffer])].node = kNone;
    return entry->second;
  };
  const NodeLinks& from = whole.links_[id];
  NodeLinks& links = links_[made];
  links.frozen = true;
  links.rebinds = from.rebinds;
  links.role = from.role;
  links.elementwise = from.elementwise;
  links.clobbers = from.clobbers;
  links.converts = from.converts;
  links.effect = from.effect;
  links.lasting = adopt(from.lasting);
  if (from.role == Role::kParameter && body == kRoot) {
    links.role = Role::kInput;
    const LastingId known = lasting_input(node(made).index);
    links.lasting = known != kNone ? known : AddLasting({.name = node(made).name, .input = node(made).index});
  }
  if (links.lasting != kNone && lasting_[links.lasting].node == kNone) lasting_[links.lasting].node = made;
  if (whole.has_parts()) {
    sizes_.resize(port_limit() + 1);
    use_sizes_.resize(use_limit());
  }
  for (std::uint32_t k = 0; k < operands.size(); ++k) {
    const Use use = {id, operands[k]};
    operand_effects_[links.first_operand + k] = whole.operand_effects_[whole.use_number(use)];
    if (has_parts()) use_sizes_[links.first_operand + k] = whole.size(use);
  }
  for (std::uint32_t k = 0; k < results.size(); ++k) {
    const Port port = {id, results[k]};
    results_[links.first_result + k].aliased_operand = whole.aliased_operand(port);
    results_[links.first_result + k].lasting =
        links.lasting != kNone ? links.lasting : adopt(whole.lasting(port));
    if (has_parts()) sizes_[links.first_result + k] = whole.size(port);
  }
  return made;
}

void Graph::FreezeEffects() {
  for (NodeLinks& links : links_) links.frozen = true;
}

void Graph::TreatAsOperator(NodeId copy) {
  if (!links_[copy].frozen) FreezeEffects();
  links_[copy].role = Role::kOperator;
  links_[copy].converts = false;
}

void Graph::DropStore(Port port) {
  if (store(port).empty()) return;
  nodes_[port.node].results[port.index].store.clear();
  links_[port.node].marks_store = MarksStore(nodes_[port.node]);
  results_[port_number(port)].lasting = kNone;
}

// The old table may be freed, and `Finish` finds each node's entry in the new one.
void Graph::SetOperators(std::shared_ptr<const OperatorTable> operators) {
  operators_ = std::move(operators);
  for (NodeLinks& links : links_) links.effect = nullptr;
}

BodyId Graph::AddBody(NodeId wrapper, std::string name) {
  OwnLists(wrapper).bodies.push_back(body_limit());
  bodies_.push_back({.body = {.name = std::move(name), .wrapper = wrapper}});
  return body_limit() - 1;
}

void Graph::ReplaceNode(NodeId id, Node node) {
  if (node.operands.size() != operand_count(id) || node.results.size() != result_count(id)) {
    throw std::invalid_argument("Graph::ReplaceNode cannot change the ports of " + nodes_[id].name);
  }
  links_[id].construct = ConstructOf(node);
  links_[id].marks_store = MarksStore(node);
  nodes_[id] = std::move(node);
}

void Graph::RemoveNode(NodeId id) {
  std::vector<NodeId> pending = {id};
  while (!pending.empty()) {
    const NodeId next = pending.back();
    pending.pop_back();
    if (!contains(next)) continue;
    RemoveEdges(next);
    links_[next].removed = true;
    Record({.kind = Change::Kind::kNodeRemoved, .edge = {next}});
    for (const BodyId inner : bodies(next)) {
      pending.insert(pending.end(), bodies_[inner].nodes.begin(), bodies_[inner].nodes.end());
    }
  }
}

void Graph::RemoveEdges(NodeId id) {
  for (std::uint32_t k = 0; k < operand_count(id); ++k) Connect({id, k}, {});
  for (std::uint32_t k = 0; k < result_count(id); ++k) {
    while (!uses({id, k}).empty()) Connect(*uses({id, k}).begin(), {});
  }
  while (!control_in(id).empty()) RemoveControl({control_in(id).back(), id});
  while (!control_out(id).empty()) RemoveControl({id, control_out(id).back()});
}

void Graph::Connect(Use use, Port source) {
  if (source.connected() && (!contains(source.node) || source.index >= result_count(source.node))) {
    throw std::invalid_argument("Graph::Connect: no such result for an operand of " + nodes_[use.node].name);
  }
  Record({.kind = Change::Kind::kConnected, .old_links = operand_links(use)});
  Unlink(use);
  if (source.connected())
    Link({.self = use, .source = source, .previous = results_[port_number(source)].last});
}

void Graph::Link(const OperandLinks& links) {
  if (!links.source.connected()) return;
  const std::uint32_t number = use_number(links.self);
  ResultLinks& list = results_[port_number(links.source)];
  operands_[number] = links;
  (links.previous == kNone ? list.first : operands_[links.previous].next) = number;
  (links.next == kNone ? list.last : operands_[links.next].previous) = number;
  ++list.count;
}

void Graph::Unlink(Use use) {
  OperandLinks& links = operands_[use_number(use)];
  if (!links.source.connected()) return;
  ResultLinks& list = results_[port_number(links.source)];
  (links.previous == kNone ? list.first : operands_[links.previous].next) = links.next;
  (links.next == kNone ? list.last : operands_[links.next].previous) = links.previous;
  --list.count;
  links = {.self = use};
}

void Graph::AddControl(ControlEdge edge) {
  if (HasControl(edge)) return;
  OwnLists(edge.from).control_out.push_back(edge.to);
  OwnLists(edge.to).control_in.push_back(edge.from);
  Record({.kind = Change::Kind::kControlAdded, .edge = edge});
}

void Graph::RemoveControl(ControlEdge edge) {
  if (!HasControl(edge)) return;
  Record({.kind = Change::Kind::kControlRemoved,
          .edge = edge,
          .place_in_from = EraseAndTellPlace(OwnLists(edge.from).control_out, edge.to),
          .place_in_to = EraseAndTellPlace(OwnLists(edge.to).control_in, edge.from)});
}

void Graph::Record(const Change& change) {
  if (!checkpoints_.empty()) journal_.push_back(change);
}

void Graph::Revert(const Change& change) {
  const auto [from, to] = change.edge;
  switch (change.kind) {
    case Change::Kind::kConnected:
      Unlink(change.old_links.self);
      Link(change.old_links);
      break;
    case Change::Kind::kControlAdded:
      OwnLists(from).control_out.pop_back();
      OwnLists(to).control_in.pop_back();
      break;
    case Change::Kind::kControlRemoved:
      OwnLists(from).control_out.insert(OwnLists(from).control_out.begin() + change.place_in_from, to);
      OwnLists(to).control_in.insert(OwnLists(to).control_in.begin() + change.place_in_to, from);
      break;
    case Change::Kind::kNodeRemoved:
      links_[from].removed = false;
      break;
  }
}

void Graph::Undo() {
  for (; journal_.size() > checkpoints_.back(); journal_.pop_back()) Revert(journal_.back());
  Keep();
}

void Graph::Keep() {
  checkpoints_.pop_back();
  if (checkpoints_.empty()) journal_.clear();
}

}  // namespace copyproof
