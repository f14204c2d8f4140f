// The memory model (docs/memory-model.md) as references and actions, and fact 3 along the way.
#include <algorithm>
#include <set>

#include "verifier/checker/internal.h"

namespace copyproof::checker {
namespace {

using Kind = Action::Kind;
using Ports = std::vector<Both<Term>>;

// The references of one graph.
class References {
 public:
  References(const Line& line, Side side)
      : line_(line),
        side_(side),
        graph_(*line.graph[side]),
        of_use_(graph_.use_limit()),
        of_port_(graph_.port_limit()),
        output_(graph_.port_limit(), kNone) {
    for (const auto& [input, output] : graph_.reuse().pairs)
      paired_.emplace(output, graph_.lasting_input(input));
    if (!paired_.empty()) FindLowestOutputs();
  }

  Term operator[](Use use) const { return of_use_[graph_.use_number(use)]; }
  Term operator[](Port port) const { return of_port_[graph_.port_number(port)]; }

  // Binds a node's operands, and its results unless it is a wrapper. Port k may take buffer `fresh + k`.
  void BindNode(NodeId id, Term fresh) {
    for (Use use = {id, 0}; use.index < graph_.operand_count(id); ++use.index, ++fresh) {
      const Port source = graph_.source(use);
      of_use_[graph_.use_number(use)] = source.connected() ? (*this)[source] : fresh;
    }
    if (IsWrapper(graph_.role(id))) return;
    for (Port port = {id, 0}; port.index < graph_.result_count(id); ++port.index)
      Bind(port, BufferOf(port, fresh++));
  }

  void Bind(Port port, Term reference) { of_port_[graph_.port_number(port)] = reference; }

  Term Returned(BodyId body, std::uint32_t result, Term otherwise) const {
    const Use use = graph_.returned(body, result);
    return use.node == kNone ? otherwise : (*this)[use];
  }

  std::vector<Term> lasting;  // By `LastingId`.
  std::vector<Term> named;    // The lasting buffers that results were bound to by name or by a pair.

 private:
  Term BufferOf(Port port, Term fresh) {
    const Role role = graph_.role(port.node);
    if (role == Role::kParameter)
      return (*this)[Use{graph_.wrapper_of(port.node), graph_.node(port.node).index}];
    if (const std::uint32_t operand = graph_.aliased_operand(port); operand != kNone)
      return (*this)[Use{port.node, operand}];
    LastingId id = graph_.lasting(port);
    const auto pair = paired_.find(output_[graph_.port_number(port)]);
    if (id == kNone && pair != paired_.end()) id = pair->second;
    return id == kNone ? fresh : named.emplace_back(lasting[id]);
  }

  // Backwards along the line, each result passes the lowest output that it can be to the operands that it can
  // be.
  void FindLowestOutputs() {
    const auto pass = [&](Use use, std::uint32_t output) {
      if (use.node == kNone || use.index == kNone || !graph_.source(use).connected()) return;
      std::uint32_t& lowest = output_[graph_.port_number(graph_.source(use))];
      lowest = std::min(lowest, output);
    };
    for (std::uint32_t k = 0; k < graph_.output_count(); ++k) pass({graph_.return_node(kRoot), k}, k);
    for (auto step = line_.steps.rbegin(); step != line_.steps.rend(); ++step) {
      const NodeId id = step->node[side_];
      for (Port port = {id, 0}; id != kNone && port.index < graph_.result_count(id); ++port.index) {
        Use same = {id, graph_.aliased_operand(port)};
        if (step->role == Role::kParameter) same = {graph_.wrapper_of(id), graph_.node(id).index};
        if (step->ends != kNone) same = graph_.returned(line_.BodyEndedBy(side_, *step), port.index);
        if (step->role == Role::kLoop) same = {id, port.index};
        pass(same, output_[graph_.port_number(port)]);
      }
    }
  }

  const Line& line_;
  Side side_;
  const Graph& graph_;
  std::vector<Term> of_use_, of_port_;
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
        references_{References(line, kA), References(line, kB)} {}

  Actions Run(const Matching& matching) && {
    NumberLastingBuffers(matching);
    actions_.list.reserve(std::size_t{a_.use_limit()} + a_.port_limit() + lasting_.size());
    for (now_ = 0; now_ < line_.size(); ++now_) {
      step_ = line_.steps[now_];
      if (step_.ends == kNone) {
        AddNode();
      } else if (step_.role == Role::kReturn) {
        EndRoot();
      } else if (step_.role == Role::kLoop) {
        step_.ends == 0 ? Test() : CopyBack();
      } else if (now_ == line_.LastStep(kA, step_.node[kA])) {
        BindResultsOfBodies();
      }
      actions_.next_buffer.push_back(next_buffer_);
    }
    return std::move(actions_);
  }

 private:
  Term NewBuffers(std::uint32_t count) {
    next_buffer_ += count;
    written_.resize(next_buffer_);
    return next_buffer_ - count;
  }

  void NumberLastingBuffers(const Matching& matching) {
    for (const Side side : kSides) {
      for (const LastingBuffer& buffer : line_.graph[side]->lasting_buffers()) {
        const LastingId twin =
            side == kA ? kNone : matching.lasting_in_before[references_[kB].lasting.size()];
        if (twin == kNone) lasting_.push_back(&buffer);
        references_[side].lasting.push_back(twin == kNone ? NewBuffers(1) : references_[kA].lasting[twin]);
      }
    }
  }

  // The references at the first `count` operands or results of a node. Nowhere, in a graph that lacks it.
  template <typename UseOrPort>
  void Append(Ports& ports, Both<NodeId> node, std::uint32_t count) const {
    for (std::uint32_t k = 0; k < count; ++k) {
      const auto at = [&](Side side) {
        return node[side] == kNone ? kNowhere : references_[side][UseOrPort{node[side], k}];
      };
      ports.push_back({at(kA), at(kB)});
    }
  }
  Ports Operands(Both<NodeId> node) const {
    Ports ports;
    const Side side = node[kA] == kNone ? kB : kA;
    if (node[side] != kNone) Append<Use>(ports, node, line_.graph[side]->operand_count(node[side]));
    return ports;
  }
  Both<std::uint32_t> ResultCounts(const Step& step) const {
    const auto count = [&](Side side) { return line_.graph[side]->result_count(step.node[side]); };
    return {count(step.in(kA) ? kA : kB), count(step.in(kB) ? kB : kA)};
  }
  Ports ReturnedOperands() const {
    const auto returns = [&](Side side) {
      return line_.graph[side]->return_node(line_.BodyEndedBy(side, step_));
    };
    return Operands({returns(kA), returns(kB)});
  }

  void Read(Both<Term> from) { actions_.list.push_back({Kind::kRead, now_, from}); }
  void Put(Kind kind, Both<Term> from, Both<Term> to) {
    actions_.list.push_back({kind, now_, from, to});
    for (const Term reference : to)
      terms_.ForEachLeaf(reference, [&](Term buffer) { written_[buffer] = true; });
  }
  // A copy onto itself does nothing. Gives where the move writes.
  Both<Term> Move(Both<Term> from, Both<Term> to) {
    const auto unless_same = [&](Both<Term> of) {
      return Both<Term>{terms_.IfEqual(from[kA], to[kA], kNowhere, of[kA]),
                        terms_.IfEqual(from[kB], to[kB], kNowhere, of[kB])};
    };
    Put(Kind::kMove, unless_same(from), unless_same(to));
    return actions_.list.back().to;
  }

  void AddNode() {
    const Side some = step_.in(kA) ? kA : kB;
    // The operands of Data, a variable or a constant give only order.
    const bool source =
        step_.role == Role::kParameter || line_.graph[some]->lasting_of(step_.node[some]) != kNone;
    const std::uint32_t operands = source ? 0 : line_.graph[some]->operand_count(step_.node[some]);
    const Both<std::uint32_t> results = ResultCounts(step_);
    const Term fresh = NewBuffers(operands + std::ranges::max(results));
    for (const Side side : kSides) {
      if (step_.in(side)) references_[side].BindNode(step_.node[side], fresh);
    }
    ports_.clear();
    Append<Use>(ports_, step_.node, operands);
    Append<Port>(ports_, step_.node, std::ranges::min(results));
    const bool in_both = step_.in(kA) && step_.in(kB);  // Nobody sees what any other operator or view reads.
    if (step_.role == Role::kOperator && in_both) AddOperator(operands);
    if (step_.role == Role::kWriteBack) Move(ports_[1], ports_[2]);
    if (step_.role == Role::kBranch) Read(ports_[0]);
    if (step_.role == Role::kLoop)
      loops_.push_back({references_[kA].named.size(), references_[kB].named.size()});
    for (std::uint32_t k = 1; step_.role == Role::kView && in_both && k < operands; ++k) Read(ports_[k]);
    for (std::uint32_t k = 0; step_.role == Role::kCopy && k < operands; ++k)
      Move(ports_[k], ports_[operands + k]);
  }

  void AddOperator(std::uint32_t operands) {
    const auto written = [&](std::uint32_t k) { return k >= operands || a_.writes({step_.node[kA], k}); };
    for (std::uint32_t k = 0; k < ports_.size(); ++k) {
      if (k < operands) Read(ports_[k]);
      if (written(k)) Put(Kind::kWrite, {}, ports_[k]);
    }
    // With the pair "0,0", n is placed in x, and may be:  x = Data(0); n = Neg(x); return n
    const auto admits = [&](Side side, std::uint32_t k) {
      return line_.graph[side]->admits_result({step_.node[side], k});
    };
    CheckSharing(ports_, [&](std::uint32_t p, std::uint32_t q) {
      const bool own = q >= operands && line_.graph[kB]->aliased_operand({step_.node[kB], q - operands}) == p;
      return written(p) || (written(q) && !own && !(q >= operands && admits(kA, p) && admits(kB, p)));
    });
  }

  bool NewlyShare(Both<Term> p, Both<Term> q) {
    return terms_.IfEqual(p[kB], q[kB], terms_.IfEqual(p[kA], q[kA], 0, 1), 0) != 0;
  }
  // Looks at the ports p < q that may share a buffer in B.
  template <typename MustDiffer>
  void CheckSharing(const Ports& ports, MustDiffer must_differ) {
    sharers_.clear();
    for (std::uint32_t k = 0; k < ports.size(); ++k) {
      terms_.ForEachLeaf(ports[k][kB], [&](Term buffer) {
        if (buffer != kNowhere) sharers_.emplace_back(buffer, k);
      });
    }
    std::ranges::sort(sharers_);
    for (auto q = sharers_.begin(), first = q; q != sharers_.end(); ++q) {
      if (first->first != q->first) first = q;
      // Many operands may be one tensor, and it is mostly only read.
      const bool alone = step_.role == Role::kOperator && !written_[q->first];
      for (auto p = first; p != q && !alone; ++p) {
        work_.Spend(1);
        if (must_differ(p->second, q->second) && NewlyShare(ports[p->second], ports[q->second]))
          throw Abstention(Reason::kSharing, "{} may newly have one buffer on two ports", line_.Name(now_));
      }
    }
  }

  void Test() {
    for (const Both<Term> operand : ReturnedOperands()) Read(operand);
  }

  void CopyBack() {
    Ports ports = Operands(step_.node);  // The slots, and then where the copy-back writes each.
    const auto slots = static_cast<std::uint32_t>(ports.size());
    for (std::uint32_t k = 0; k < slots; ++k) {
      const auto returned = [&](Side side) {
        return references_[side].Returned(line_.BodyEndedBy(side, step_), k, ports[k][side]);
      };
      ports.push_back(Move({returned(kA), returned(kB)}, ports[k]));
    }
    CheckSharing(ports,
                 [&](std::uint32_t p, std::uint32_t q) { return p < slots && q >= slots && q != slots + p; });
    // No edge enters a body, so a loop reaches an older buffer only through a slot, or by naming a lasting
    // one.
    auto& carried = actions_.carried[line_.step_of[kA][step_.node[kA]]];
    for (const Side side : kSides) {
      References& references = references_[side];
      for (std::uint32_t k = 0; k < slots; ++k) carried.emplace_back(side, ports[k][side]);
      for (std::uint32_t k = 0; k < ResultCounts(step_)[side]; ++k)
        references.Bind({step_.node[side], k}, ports[k][side]);
      const std::set<Term> named(references.named.begin() + loops_.back()[side], references.named.end());
      work_.Spend(named.size());
      references.named.resize(loops_.back()[side]);
      for (const Term buffer : named) {
        if (written_[buffer]) carried.emplace_back(side, references.named.emplace_back(buffer));
      }
    }
    loops_.pop_back();
  }

  // For a call, an If or a Case. The end of each body but the first is the choice of it over those before.
  void BindResultsOfBodies() {
    const Both<std::uint32_t> counts = ResultCounts(step_);
    const std::uint32_t results = std::ranges::min(counts);
    const Term unreturned = NewBuffers(results);
    for (const Side side : kSides) {
      const std::span<const BodyId> bodies = line_.graph[side]->bodies(step_.node[side]);
      work_.Spend(bodies.size() * results);
      for (std::uint32_t k = 0; k < results; ++k) {
        Term result = kNowhere;
        for (const BodyId body : bodies) {
          const Term returned = references_[side].Returned(body, k, unreturned + k);
          result = body == bodies[0] ? returned : terms_.Fork(line_.end_of[side][body], returned, result);
        }
        references_[side].Bind({step_.node[side], k}, result);
      }
    }
  }

  void EndRoot() {
    const Ports outputs = ReturnedOperands();
    CheckSharing(outputs, [](std::uint32_t, std::uint32_t) { return true; });
    for (std::uint32_t k = 0; k < outputs.size(); ++k) {
      Read(outputs[k]);
      terms_.ForEachLeaf(outputs[k][kB], [&](Term buffer) {
        if (buffer >= lasting_.size()) return;
        const LastingBuffer& lasting = *lasting_[buffer];
        if (!lasting.donated && !a_.reuse().pairs.contains({lasting.input, k}) &&
            NewlyShare(outputs[k], {buffer, buffer}))
          throw Abstention(Reason::kSharing, "output {} may newly be the buffer of '{}'", k, lasting.name);
      });
    }
    for (Term buffer = 1; buffer < lasting_.size(); ++buffer) {
      if (lasting_[buffer]->is_state()) Read({buffer, buffer});
    }
  }

  const Line& line_;
  const Graph& a_;
  Terms& terms_;
  Work& work_;
  Both<References> references_;
  Actions actions_;
  StepId now_ = 0;
  Step step_{};
  Term next_buffer_ = kNowhere + 1;
  std::vector<const LastingBuffer*> lasting_ = {nullptr};  // By buffer.
  std::vector<bool> written_;                              // By buffer: so far, in either graph.
  std::vector<Both<std::size_t>> loops_;  // For each open loop, where its part of `named` starts.
  Ports ports_;                           // The operands of the node at hand, then its results.
  std::vector<std::pair<Term, std::uint32_t>> sharers_;
};

}  // namespace

Actions ListActions(const Line& line, const Matching& matching, Terms& terms, Work& work) {
  return Lister(line, terms, work).Run(matching);
}

}  // namespace copyproof::checker
