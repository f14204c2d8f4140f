// A shape spells out all that a finished graph holds, but for its nodes' descriptions, which only matching
// reads, and for its names and input numbers. Each of those is replaced by its place in a list. So two
// questions of one shape differ by a renaming that is one to one, and no judge cares what a name is.
#include "verifier/prover/exact/memo.h"

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

namespace copyproof::prover {
namespace {

constexpr std::size_t kMostBytes = std::size_t{16} << 20;

class Speller {
 public:
  explicit Speller(Question& question) : question_(question) {}

  template <typename... Items>
  void Put(const Items&... items) {
    (Spell(items), ...);
  }

  void PutGraph(const Graph& graph) {
    Put(graph.node_limit(), graph.body_limit(), graph.has_parts(), graph.lasting_buffers().size(),
        graph.reuse().pairs.size(), graph.reuse().donated.size());
    for (NodeId id = 0; id < graph.node_limit(); ++id) {
      Put(graph.contains(id));
      if (graph.contains(id)) PutNode(graph, id);
    }
    for (BodyId body = 0; body < graph.body_limit(); ++body)
      Put(graph.body(body).wrapper, graph.body(body).attributes.entries());
    for (const auto& [kind, name, node, input, paired, donated] : graph.lasting_buffers())
      Put(kind, Name(name), node, Input(input), paired, donated);
    for (const auto& [input, output] : graph.reuse().pairs) Put(Input(input), output);
    for (const std::uint32_t input : graph.reuse().donated) Put(Input(input));
  }

 private:
  // The bindings name every member, so that a new one stops the build until it is spelt.
  void PutNode(const Graph& graph, NodeId id) {
    const auto& [name, type, operands, results, index, clobbers, pinned, attributes, converts, description,
                 part, rebinds] = graph.node(id);
    Put(Name(name), type, operands.size(), results.size(),
        graph.role(id) == Role::kInput ? Input(index) : index, clobbers, pinned, attributes.entries(),
        converts, part, rebinds);
    Put(graph.body_of(id), graph.role(id), graph.construct(id), graph.effect(id) != nullptr,
        graph.elementwise(id), graph.clobbers(id), graph.converts(id), graph.rebinds(id),
        graph.lasting_of(id), graph.control_in(id).size());
    for (const NodeId from : graph.control_in(id)) Put(from);
    for (Use use = {id, 0}; const auto& [returns, special_size, writes] : operands) {
      Put(returns, special_size, writes, graph.source(use).node, graph.source(use).index, graph.writes(use),
          graph.may_write(use), graph.admits_result(use), graph.size(use));
      ++use.index;
    }
    for (Port port = {id, 0}; const auto& [tensor, alias, alias_marker, store_marker, store] : results) {
      Put(tensor.dtype, tensor.shape, alias, alias_marker, store_marker, store.empty() ? kNone : Name(store),
          graph.aliased_operand(port), graph.lasting(port), graph.size(port));
      ++port.index;
    }
  }

  std::uint32_t Name(const std::string& name) {
    const auto [entry, added] = names_.try_emplace(name, question_.names.size());
    if (added) question_.names.push_back(name);
    return entry->second;
  }

  std::uint32_t Input(std::uint32_t input) {
    if (input == kNone) return kNone;
    const auto [entry, added] = inputs_.try_emplace(input, question_.inputs.size());
    if (added) question_.inputs.push_back(input);
    return entry->second;
  }

  template <typename T>
    requires std::is_scalar_v<T>
  void Spell(T value) {
    question_.shape.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void Spell(const std::string& text) {
    Put(text.size());
    question_.shape += text;
  }
  template <typename T>
  void Spell(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }
  template <typename T>
  void Spell(const std::optional<T>& item) {
    Put(item.has_value());
    if (item) Put(*item);
  }
  void Spell(const Attributes::Entry& entry) {
    Put(entry.first, entry.second.index());
    std::visit([&](const auto& value) { Put(value); }, entry.second);
  }
  void Spell(const Part& part) { Put(part.offset, part.strides); }
  void Spell(const TensorSize& size) { Put(size.elements, size.near_parts, size.conflict); }

  Question& question_;
  std::unordered_map<std::string_view, std::uint32_t> names_;
  std::unordered_map<std::uint32_t, std::uint32_t> inputs_;
};

// Leaves alone what is no name, such as the words for an element that a tensor lacks.
template <typename T>
void Translate(T& item, const std::vector<T>& from, const std::vector<T>& to) {
  if (const auto found = std::ranges::find(from, item); found != from.end()) item = to[found - from.begin()];
}

template <typename Visit>
void ForEachName(Counterexample& story, const Visit& visit) {
  visit(story.at.node);
  visit(story.other);
  for (std::optional<Origin>* origin : {&story.expected, &story.seen}) {
    if (*origin) visit((*origin)->moment.node);
  }
  if (story.overwriter) visit(story.overwriter->node);
  for (PathChoice& choice : story.path) visit(choice.wrapper.node);
  for (Moment& moment : story.schedule) visit(moment.node);
  for (OffsetChoice& choice : story.offsets) visit(choice.view.node);
}

}  // namespace

Question::Question(const Graph& before, const Graph& after, const Matching& matching) {
  Speller speller(*this);
  speller.PutGraph(before);
  speller.PutGraph(after);
  speller.Put(matching.in_after, matching.lasting_in_after, matching.relocated);
}

std::optional<Verdict> ExactMemo::Find(const Question& question) const {
  const auto found = entries_.find(question.shape);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;
  Verdict verdict = entry.verdict;
  if (auto& story = verdict.counterexample) {
    ForEachName(*story, [&](std::string& name) { Translate(name, entry.names, question.names); });
    if (story->paired_input) Translate(*story->paired_input, entry.inputs, question.inputs);
  }
  return verdict;
}

void ExactMemo::Add(Question question, const Verdict& verdict) {
  if (bytes_ > kMostBytes) *this = {};
  bytes_ += question.shape.size();
  entries_.emplace(std::move(question.shape),
                   Entry{std::move(question.names), std::move(question.inputs), verdict});
}

}  // namespace copyproof::prover
