// The memory model (docs/memory-model.md) as references and actions, and fact 3 along the way.
#include <algorithm>
#include <optional>
#include <set>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

using Kind = Action::Kind;

enum class MayShare : std::uint8_t { kAlways, kAsOneList, kNever };

// The references of one graph.
class References {
 public:
  References(const Graph& graph, Cells& cells)
      : graph_(graph),
        cells_(cells),
        of_use_(graph_.use_limit()),
        of_port_(graph_.port_limit()),
        output_(graph_.port_limit(), kNone) {
    for (const auto& [input, output] : graph_.reuse().pairs)
      paired_.emplace(output, graph_.lasting_input(input));
    if (!paired_.empty()) FindLowestOutputs();
  }

  List& operator[](Use use) { return of_use_[graph_.use_number(use)]; }
  List& operator[](Port port) { return of_port_[graph_.port_number(port)]; }

  // Binds a node's operands, and its results unless it is a wrapper. `fresh` gives a port's own buffer.
  template <typename Fresh>
  void BindNode(NodeId id, Fresh fresh) {
    for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index)
      (*this)[use] = graph_.source(use).connected() ? (*this)[graph_.source(use)] : fresh(use);
    for (Port port = {id, 0}; !IsWrapper(graph_.role(id)) && port.index < graph_.result_count(id);
         ++port.index) {
      const List older = OlderList(port);
      (*this)[port] = older.empty() ? fresh(port) : older;
    }
  }

  List Returned(BodyId body, std::uint32_t result, List otherwise) {
    const Use use = graph_.returned(body, result);
    return use.node == kNone ? otherwise : (*this)[use];
  }

  std::vector<List> lasting;     // By `LastingId`.
  std::vector<LastingId> named;  // The lasting buffers that results were bound to by name or by a pair.

 private:
  List OlderList(Port port) {
    if (graph_.role(port.node) == Role::kParameter)
      return (*this)[Use{graph_.wrapper_of(port.node), graph_.node(port.node).index}];
    if (const std::uint32_t operand = graph_.aliased_operand(port); operand != kNone) {
      const List list = (*this)[Use{port.node, operand}];
      return graph_.has_parts() && graph_.node(port.node).part ? cells_.View(graph_, port.node, list) : list;
    }
    LastingId id = graph_.lasting(port);
    const auto pair = paired_.find(output_[graph_.port_number(port)]);
    if (id == kNone && pair != paired_.end()) id = pair->second;
    return id == kNone ? List() : lasting[named.emplace_back(id)];
  }

  // From the lowest output up, marks each result that it can be.
  void FindLowestOutputs() {
    for (std::uint32_t output = 0; output < graph_.output_count(); ++output) {
      for (std::vector<Use> open = {{graph_.return_node(kRoot), output}}; !open.empty();) {
        const Use use = open.back();
        open.pop_back();
        const Port port = use.node == kNone || use.index == kNone ? Port{} : graph_.source(use);
        if (!port.connected() || output_[graph_.port_number(port)] != kNone) continue;
        output_[graph_.port_number(port)] = output;
        const bool inner = graph_.role(port.node) == Role::kParameter;
        const Use slot = inner ? Use{graph_.wrapper_of(port.node), graph_.node(port.node).index}
                               : Use{port.node, port.index};
        const bool loop = graph_.role(slot.node) == Role::kLoop;
        open.push_back(inner || loop ? slot : Use{port.node, graph_.aliased_operand(port)});
        if (graph_.rebinds(slot.node))
          open.push_back(graph_.returned(graph_.bodies(slot.node)[1], slot.index));
        if (inner || loop) continue;
        for (const BodyId body : graph_.bodies(port.node)) open.push_back(graph_.returned(body, port.index));
      }
    }
  }

  const Graph& graph_;
  Cells& cells_;
  std::vector<List> of_use_, of_port_;
  std::vector<std::uint32_t> output_;          // By port: the lowest output that it can be.
  std::map<std::uint32_t, LastingId> paired_;  // By output.
};

class Lister {
 public:
  Lister(const Line& line, Terms& terms, Work& work)
      : line_(line),
        a_(*line.graph[kA]),
        terms_(terms),
        work_(work),
        cells_(line, work),
        references_{References(a_, cells_), References(*line.graph[kB], cells_)} {}

  Actions Run(const Matching& matching) && {
    NumberLastingBuffers(matching);
    actions_.list.reserve(std::size_t{a_.use_limit()} + a_.port_limit() + lasting_.size());
    actions_.next_cell.resize(line_.size());
    actions_.choice.resize(line_.size());
    for (now_ = 0; now_ < line_.size(); ++now_) {
      step_ = line_.steps[now_];
      actions_.choice[now_] = ++last_choice_;
      if (step_.ends == kNone) {
        AddNode();
      } else if (step_.role == Role::kReturn) {
        EndRoot();
      } else if (step_.role == Role::kLoop) {
        step_.ends == 0 ? Test() : EndTrip();
      } else if (now_ == line_.LastStep(kA, step_.node[kA])) {
        BindResultsOfBodies();
      }
      actions_.next_cell[now_] = cells_.limit();
    }
    return std::move(actions_);
  }

 private:
  struct Loop {
    StepId step;
    Ports operands;
    Both<std::size_t> named;  // Where its part of `named` starts,
    std::size_t actions;      // and of the actions.
    std::optional<Patterns> patterns = {};
  };

  void NumberLastingBuffers(const Matching& matching) {
    Both<std::vector<std::size_t>> counts;
    for (const Side side : kSides) {
      const Graph& graph = *line_.graph[side];
      counts[side].resize(graph.lasting_buffers().size(), 1);
      for (const NodeId id : graph.has_parts() ? graph.Nodes() : std::vector<NodeId>()) {
        for (Port port = {id, 0}; port.index < graph.result_count(id); ++port.index) {
          if (const LastingId lasting = graph.lasting(port); lasting != kNone)
            counts[side][lasting] = std::max(counts[side][lasting], cells_.Count(graph.size(port)));
        }
      }
    }
    for (const Side side : kSides) {
      for (LastingId id = 0; id < counts[side].size(); ++id) {
        const LastingId twin = (side == kA ? matching.lasting_in_after : matching.lasting_in_before)[id];
        const bool numbered = side == kB && twin != kNone;
        const List list =
            numbered ? references_[kA].lasting[twin]
                     : cells_.NewBuffer(std::max(counts[side][id], twin == kNone ? 1 : counts[kB][twin]));
        references_[side].lasting.push_back(list);
        lasting_.resize(cells_.limit(), &line_.graph[side]->lasting_buffers()[id]);
      }
    }
  }

  // The buffer that a port of this step makes. Both graphs get the same.
  template <typename UseOrPort>
  List Fresh(UseOrPort port) {
    constexpr bool kOperand = std::is_same_v<UseOrPort, Use>;
    const std::size_t key = 2 * port.index + (kOperand ? 1 : 0);
    if (fresh_.size() <= key) fresh_.resize(key + 1);
    std::size_t count = 1;
    for (const Side side : kSides) {
      const Graph& graph = *line_.graph[side];
      port.node = step_.node[side];
      if (graph.has_parts() && port.node != kNone &&
          port.index < (kOperand ? graph.operand_count(port.node) : graph.result_count(port.node)))
        count = std::max(count, cells_.Count(graph.size(port)));
    }
    return fresh_[key].empty() ? fresh_[key] = cells_.NewBuffer(count) : fresh_[key];
  }

  // The references at the first `count` operands or results of a node. Nowhere, in a graph that lacks it.
  template <typename UseOrPort>
  void Append(Ports& ports, Both<NodeId> node, std::uint32_t count) {
    for (std::uint32_t k = 0; k < count; ++k) {
      const auto at = [&](Side side) {
        return node[side] == kNone ? List() : references_[side][UseOrPort{node[side], k}];
      };
      ports.push_back({at(kA), at(kB)});
    }
  }
  Ports Operands(Both<NodeId> node) {
    Ports ports;
    const Side side = node[kA] == kNone ? kB : kA;
    if (node[side] != kNone) Append<Use>(ports, node, line_.graph[side]->operand_count(node[side]));
    return ports;
  }
  Both<std::uint32_t> ResultCounts(const Step& step) const {
    const auto count = [&](Side side) { return line_.graph[side]->result_count(step.node[side]); };
    return {count(step.in(kA) ? kA : kB), count(step.in(kB) ? kB : kA)};
  }
  Ports ReturnedOperands() {
    const auto returns = [&](Side side) {
      return line_.graph[side]->return_node(line_.BodyEndedBy(side, step_));
    };
    return Operands({returns(kA), returns(kB)});
  }

  void Act(Kind kind, Both<List> from, Both<List> to) {
    const std::size_t length = std::max(Length(from), Length(to));
    work_.Spend(length);
    written_.resize(cells_.limit());
    for (std::size_t place = 0; place < length; ++place) {
      for (const Term reference :
           actions_.list.emplace_back(Action{kind, now_, At(from, place), At(to, place)}).to)
        terms_.ForEachLeaf(reference, [&](Term cell) { written_[cell] = true; });
    }
  }
  void Read(Both<List> from) { Act(Kind::kRead, from, {}); }
  // A copy onto the same list does nothing. Gives where the move writes.
  Both<List> Move(Both<List> from, Both<List> to) {
    for (const Side side : kSides) {
      Length({from[side], to[side]});
      const Term same = terms_.Same(from[side], to[side]);
      for (List* list : {&from[side], &to[side]}) {
        const auto unless_same = [&](std::size_t place) {
          return terms_.IfEqual(same, 1, kNowhere, (*list)[place]);
        };
        if (same != 0) *list = cells_.Make(list->size(), unless_same);
      }
    }
    Act(Kind::kMove, from, to);
    return to;
  }
  void Copy(Both<List> from, Both<List> to) {
    to = Move(from, to);
    if (Length(to) == 1) return;
    CheckSharing({from, to}, [](Side, std::uint32_t, std::uint32_t q) {
      return q == 0 ? MayShare::kAlways : MayShare::kNever;
    });
  }

  void AddNode() {
    const Side some = step_.in(kA) ? kA : kB;
    // The operands of Data, a variable or a constant give only order.
    const bool source =
        step_.role == Role::kParameter || line_.graph[some]->lasting_of(step_.node[some]) != kNone;
    const std::uint32_t operands = source ? 0 : line_.graph[some]->operand_count(step_.node[some]);
    fresh_.clear();
    for (const Side side : kSides) {
      if (step_.in(side))
        references_[side].BindNode(step_.node[side], [&](auto port) { return Fresh(port); });
    }
    ports_.clear();
    Append<Use>(ports_, step_.node, operands);
    Append<Port>(ports_, step_.node, std::ranges::min(ResultCounts(step_)));
    const bool in_both = step_.in(kA) && step_.in(kB);  // Nobody sees what any other operator or view reads.
    if (step_.role == Role::kOperator && in_both) AddOperator(operands);
    if (step_.role == Role::kWriteBack) Copy(ports_[1], ports_[0]);
    if (step_.role == Role::kBranch) Read(ports_[0]);
    if (step_.role == Role::kLoop) StartLoop();
    for (std::uint32_t k = 1; step_.role == Role::kView && in_both && k < operands; ++k) Read(ports_[k]);
    for (std::uint32_t k = 0; step_.role == Role::kCopy && k < operands; ++k)
      Copy(ports_[k], ports_[operands + k]);
  }

  void AddOperator(std::uint32_t operands) {
    const auto written = [&](std::uint32_t k) { return k >= operands || a_.writes({step_.node[kA], k}); };
    for (std::uint32_t k = 0; k < ports_.size(); ++k) {
      if (k < operands) Read(ports_[k]);
      if (written(k)) Act(Kind::kWrite, {}, ports_[k]);
    }
    // With the pair "0,0", n is placed in x, and may be:  x = Data(0); n = Neg(x); return n
    const auto admits = [&](Side side, std::uint32_t k) {
      return line_.graph[side]->admits_result({step_.node[side], k});
    };
    CheckSharing(ports_, [&](Side side, std::uint32_t p, std::uint32_t q) {
      const bool own =
          q >= operands && line_.graph[side]->aliased_operand({step_.node[side], q - operands}) == p;
      if (own || !(written(p) || written(q))) return MayShare::kAlways;
      if (p >= operands) return MayShare::kNever;
      return q >= operands && admits(kA, p) && admits(kB, p) ? MayShare::kAsOneList : MayShare::kNever;
    });
  }

  // Looks at each two places that may be one cell in B, on ports p <= q.
  template <typename Rule>
  void CheckSharing(const Ports& ports, Rule may_share) {
    sharers_.clear();
    for (std::uint32_t k = 0; k < ports.size(); ++k) {
      for (std::uint32_t place = 0; place < ports[k][kB].size(); ++place) {
        terms_.ForEachLeaf(ports[k][kB][place], [&](Term cell) {
          // Many operands may be one tensor, and it is mostly only read.
          if (cell != kNowhere && (step_.role != Role::kOperator || written_[cell]))
            sharers_.push_back({cell, k, place});
        });
      }
    }
    std::ranges::sort(sharers_);
    for (auto q = sharers_.begin(), first = q; q != sharers_.end(); ++q) {
      if (first->cell != q->cell) first = q;
      for (auto p = first; p != q; ++p) {
        work_.Spend(1);
        const auto wrongly = [&](Side side) -> Term {
          const MayShare rule = may_share(side, p->port, q->port);
          if (rule == MayShare::kAlways) return 0;
          const Term at_p = At(ports[p->port], p->place)[side];
          const Term excused =
              rule == MayShare::kNever ? 0 : terms_.Same(ports[p->port][side], ports[q->port][side]);
          const Term shared = terms_.IfEqual(at_p, At(ports[q->port], q->place)[side],
                                             terms_.IfEqual(at_p, kNowhere, 0, 1), 0);
          return terms_.IfEqual(excused, 1, 0, shared);
        };
        if (terms_.IfEqual(wrongly(kA), 1, 0, wrongly(kB)) != 0)
          throw Abstention(Reason::kSharing, "{} may newly have one element in two places", line_.Name(now_));
      }
    }
  }

  void StartLoop() {
    Loop& loop = loops_.emplace_back(Loop{now_,
                                          Operands(step_.node),
                                          {references_[kA].named.size(), references_[kB].named.size()},
                                          actions_.list.size()});
    if (!a_.rebinds(step_.node[kA])) return;
    actions_.renames = true;
    loop.patterns.emplace(loop.operands, cells_, terms_);
    ChooseSlots(*loop.patterns);
  }

  void ChooseSlots(Patterns& patterns) {
    const Ports slots = patterns.Choose(last_choice_);
    for (std::uint32_t k = 0; k < slots.size(); ++k) {
      for (const Side side : kSides) references_[side][Use{step_.node[side], k}] = slots[k][side];
    }
  }

  void Test() {
    for (const Both<List> operand : ReturnedOperands()) Read(operand);
  }

  void EndTrip() {
    Loop& loop = loops_.back();
    const Ports slots = Operands(step_.node);
    Ports returned = slots;
    for (std::uint32_t k = 0; k < slots.size(); ++k) {
      for (const Side side : kSides)
        returned[k][side] = references_[side].Returned(line_.BodyEndedBy(side, step_), k, slots[k][side]);
    }
    if (!loop.patterns) {
      CopyBack(slots, returned);
      EndLoop(slots, slots);
    } else if (loop.patterns->Add(returned, work_)) {
      work_.Spend(now_ - loop.step);
      now_ = loop.step;  // Go through the loop again.
      actions_.list.resize(loop.actions);
      cells_.buffer_of.resize(actions_.next_cell[now_]);
      ChooseSlots(*loop.patterns);
    } else {
      EndLoop(slots, returned);
    }
  }

  void CopyBack(Ports ports, const Ports& returned) {  // The slots, and then where it writes each.
    const auto slots = static_cast<std::uint32_t>(ports.size());
    for (std::uint32_t k = 0; k < slots; ++k) ports.push_back(Move(returned[k], ports[k]));
    CheckSharing(ports, [&](Side, std::uint32_t p, std::uint32_t q) {
      return q >= slots && (p == q || (p < slots && q != slots + p)) ? MayShare::kNever : MayShare::kAlways;
    });
  }

  // No edge enters a body, so a loop reaches an older cell only through an operand, or by naming a lasting
  // one.
  void EndLoop(const Ports& slots, const Ports& next) {
    const Loop& loop = loops_.back();
    std::vector<Carried>& carried = actions_.carried[loop.step] = {};
    written_.resize(cells_.limit());
    for (const Side side : kSides) {
      const auto carry = [&](List first, List during, List later) {
        work_.Spend(first.size());
        for (std::size_t k = 0; k < first.size(); ++k)
          carried.push_back({side, first[k], during[k], later[k]});
      };
      References& references = references_[side];
      for (std::uint32_t k = 0; k < slots.size(); ++k) {
        const List operand = loop.operands[k][side];
        if (loop.patterns) carry(operand, slots[k][side], next[k][side]);
        carry(operand, operand, operand);
        if (k < ResultCounts(step_)[side]) references[Port{step_.node[side], k}] = slots[k][side];
      }
      const std::set<LastingId> named(references.named.begin() + loop.named[side], references.named.end());
      references.named.resize(loop.named[side]);
      for (const LastingId id : named) {
        const List list = references.lasting[id];
        work_.Spend(list.size());
        // A loop that rebinds can hand the buffer to a later writer.
        if (!loop.patterns && std::ranges::none_of(list, [&](Term cell) { return written_[cell]; })) continue;
        references.named.push_back(id);
        carry(list, list, list);
      }
    }
    loops_.pop_back();
  }

  // For a call, an If or a Case. The end of each body but the first is the choice of it over those before.
  void BindResultsOfBodies() {
    fresh_.clear();
    for (const Side side : kSides) {
      const std::span<const BodyId> bodies = line_.graph[side]->bodies(step_.node[side]);
      for (Port port = {step_.node[side], 0}; port.index < std::ranges::min(ResultCounts(step_));
           ++port.index) {
        List& result = references_[side][port];
        for (const BodyId body : bodies) {
          const List returned = references_[side].Returned(body, port.index, Fresh(port));
          const auto fork = [&](std::size_t place) {
            return terms_.Fork(actions_.choice[line_.end_of[side][body]], returned[place], result[place]);
          };
          result = body == bodies[0] ? returned : cells_.Make(Length({returned, result}), fork);
        }
      }
    }
  }

  void EndRoot() {
    Ports buffers;  // Outputs must not newly share one, even in parts that do not meet.
    for (const Both<List> output : ReturnedOperands()) {
      const auto k = static_cast<std::uint32_t>(buffers.size());
      const Both<Term> buffer = {cells_.BufferOf(output[kA], terms_), cells_.BufferOf(output[kB], terms_)};
      const auto whole = [&](Side side) { return cells_.Make(1, [&](std::size_t) { return buffer[side]; }); };
      buffers.push_back({whole(kA), whole(kB)});
      Read(output);
      terms_.ForEachLeaf(buffer[kB], [&](Term cell) {
        if (cell >= lasting_.size()) return;
        const LastingBuffer& lasting = *lasting_[cell];
        if (!lasting.donated && !a_.reuse().pairs.contains({lasting.input, k}) &&
            terms_.IfEqual(buffer[kB], cell, terms_.IfEqual(buffer[kA], cell, 0, 1), 0) != 0)
          throw Abstention(Reason::kSharing, "output {} may newly be the buffer of '{}'", k, lasting.name);
      });
    }
    CheckSharing(buffers, [](Side, std::uint32_t, std::uint32_t) { return MayShare::kNever; });
    for (Term cell = 1; cell < lasting_.size(); ++cell) {
      if (lasting_[cell]->is_state()) actions_.list.push_back({Kind::kRead, now_, {cell, cell}});
    }
  }

  const Line& line_;
  const Graph& a_;
  Terms& terms_;
  Work& work_;
  Cells cells_;
  Both<References> references_;
  Actions actions_;
  StepId now_ = 0;
  Step step_{};
  std::uint32_t last_choice_ = 0;
  std::vector<const LastingBuffer*> lasting_ = {nullptr};  // By cell.
  std::vector<bool> written_;                              // By cell: so far, in either graph.
  std::vector<Loop> loops_;                                // The open ones.
  Ports ports_;  // The operands of the node at hand, then its results.
  std::vector<List> fresh_;
  struct Sharer {
    Term cell;
    std::uint32_t port, place;
    auto operator<=>(const Sharer&) const = default;
  };
  std::vector<Sharer> sharers_;
};

}  // namespace

Actions ListActions(const Line& line, const Matching& matching, Terms& terms, Work& work) {
  return Lister(line, terms, work).Run(matching);
}

}  // namespace copyproof::checker
