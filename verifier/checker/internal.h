// What the files of the checker share. The words are those of the argument in checker.cc.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory_resource>
#include <set>
#include <span>
#include <stdexcept>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "graph/matching.h"
#include "verifier/checker/checker.h"

namespace copyproof::checker {

// Thrown anywhere in this folder, and caught by `Check`.
struct Abstention : std::runtime_error {
  template <typename... Names>
  Abstention(Reason why, fmt::format_string<Names...> clause, Names&&... names)
      : std::runtime_error(fmt::format(clause, std::forward<Names>(names)...)), reason(why) {}
  Reason reason;
};

// Whatever could take more than linear time is charged here.
class Work {
 public:
  explicit Work(std::uint64_t limit) : left_(limit) {}
  void Spend(std::uint64_t units) {
    if (units > left_) throw Abstention(Reason::kWorkLimit, "it reached its limit of work");
    left_ -= units;
  }

 private:
  std::uint64_t left_;
};

// A number that depends on the branches taken, as a reduced ordered decision diagram: a *leaf*, which is a
// number that stands for itself, or a fork. Two terms are equal on every path exactly if they are one `Term`.
using Term = std::uint32_t;
using List = std::span<const Term>;  // A tensor: a reference for each place. Empty in a graph that lacks it.

class Terms {
 public:
  explicit Terms(Work& work) : work_(work) {}

  // `yes` where the choice is taken, else `no`. Choices are positive, and above all those in `yes` and `no`.
  Term Fork(std::uint32_t choice, Term yes, Term no);
  // On each path: a == b ? same : other.
  Term IfEqual(Term a, Term b, Term same, Term other);
  // On each path: what `replace` gives for the leaf.
  Term Map(Term term, const std::function<Term(Term)>& replace);

  // 1 on the paths where the lists are the same, else 0.
  Term Same(List a, List b);
  // What the terms become together, for each way of making the choices from `first_choice` up.
  std::set<std::vector<Term>> Cases(std::vector<Term> terms, std::uint32_t first_choice);

  // Visits each leaf once.
  template <typename Visit>
  void ForEachLeaf(Term term, Visit visit) {
    if (IsLeaf(term)) return visit(term);
    for (const Term part : Parts(term)) {
      if (IsLeaf(part)) visit(part);
    }
  }

 private:
  static constexpr Term kFirstFork = 1U << 31;
  using Key = std::array<Term, 4>;
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };
  struct Branching {
    std::uint32_t choice;
    Term yes, no;
  };

  static bool IsLeaf(Term term) { return term < kFirstFork; }
  Branching Top(Term term) const {
    return IsLeaf(term) ? Branching{0, term, term} : forks_[term - kFirstFork];
  }
  // The highest choice in the terms, and what they are where it is taken and where it is not.
  template <typename Several>
  std::tuple<std::uint32_t, Several, Several> Split(const Several& terms) const;
  Term Known(const Key& question) const;
  std::vector<Term> Parts(Term term);  // Ascending, so each comes after its own parts.

  Work& work_;
  std::vector<Branching> forks_;
  std::unordered_map<Key, Term, Hash> fork_ids_;
  std::unordered_map<Key, Term, Hash> answers_;  // Of `IfEqual`.
};

using Side = std::size_t;
inline constexpr Side kA = 0;
inline constexpr Side kB = 1;
inline constexpr std::array kSides = {kA, kB};
template <typename T>
using Both = std::array<T, 2>;

using StepId = std::uint32_t;  // A place in the line.

struct Step {
  Both<NodeId> node;           // kNone in a graph that lacks it. At the end of a body, the wrapper.
  Role role;                   // Of `node`. The root ends with kReturn.
  std::uint32_t ends = kNone;  // At the end of a body, which of the wrapper's it is. 0 for the root.
  bool in(Side side) const { return ends != kNone || node[side] != kNone; }
};

// A wrapper is followed at once by its bodies, each with its end. The last step is the end of the root.
class Line {
 public:
  Line(const Graph& before, const Graph& after, const Matching& matching);

  BodyId BodyEndedBy(Side side, const Step& step) const {
    return step.node[side] == kNone ? kRoot : graph[side]->bodies(step.node[side])[step.ends];
  }
  // For a wrapper, the end of its last body. For any other node, its own step.
  StepId LastStep(Side side, NodeId id) const {
    return graph[side]->bodies(id).empty() ? step_of[side][id] : end_of[side][graph[side]->bodies(id).back()];
  }
  StepId size() const { return static_cast<StepId>(steps.size()); }
  std::string Name(StepId id) const;  // In quotes.

  Both<const Graph*> graph;
  std::vector<Step> steps;
  Both<std::vector<StepId>> step_of;  // By node.
  Both<std::vector<StepId>> end_of;   // By body.

 private:
  std::vector<Step> SortedBody(Both<BodyId> body, const Matching& matching);
  void CheckGuardedCopies() const;
};

using Edge = std::pair<StepId, StepId>;  // Always forward in the line.

// The order that some edges make.
class Order {
 public:
  Order(StepId size, const std::vector<Edge>& edges, Work& work);

  // Whether `from` is `to`, or edges lead from one to the other.
  bool Leads(StepId from, StepId to);
  // Two steps that this order has and `other` lacks, or kNone twice. Steps that are `exempt` do not count.
  Edge LostIn(Order& other, const std::function<bool(StepId)>& exempt) const;

 private:
  static constexpr std::size_t kForward = 0;
  static constexpr std::size_t kBackward = 1;
  std::span<const StepId> Next(std::size_t way, StepId id) const {
    return {ends_[way].data() + first_[way][id], ends_[way].data() + first_[way][id + 1]};
  }
  void FindSpine();

  Work& work_;
  StepId size_;
  Both<std::vector<std::uint32_t>> first_;  // By way: where each step's neighbours start in `ends_`.
  Both<std::vector<StepId>> ends_;
  // The *spine* is a longest chain of edges. The first step of it that each step leads to, or kNone; and one
  // more than the last that leads to each step, or 0.
  std::vector<StepId> joins_spine_, leaves_spine_;
  Both<std::vector<std::uint64_t>> seen_;  // By way: the last search that came by.
  Both<std::vector<StepId>> found_;
  std::uint64_t search_ = 0;
};

// The order in which a graph's steps must run.
Order RunOrder(const Line& line, Side side, Work& work);

void CheckNodeOrder(const Line& line, Work& work);

// The graphs number their cells alike: first the lasting ones, then those that each step makes, in the order
// of the line. A reference gives kNowhere on the paths where its action does not happen.
inline constexpr Term kNowhere = 0;

using Ports = std::vector<Both<List>>;

inline Both<Term> At(Both<List> lists, std::size_t place) {
  return {lists[kA].empty() ? kNowhere : lists[kA][place], lists[kB].empty() ? kNowhere : lists[kB][place]};
}
// Of two lists that must be as long as each other, if both are there.
inline std::size_t Length(Both<List> lists) {
  const auto [shorter, longer] = std::minmax({lists[0].size(), lists[1].size()});
  if (shorter != 0 && shorter != longer)
    throw Abstention(Reason::kBeyondModel, "two sizes do not fit together");
  return longer;
}

// Numbers the cells, and owns every `List`.
class Cells {
 public:
  Cells(const Line& line, Work& work);

  std::size_t Count(const TensorSize& size) const;  // The cells of a tensor of that size.
  List NewBuffer(std::size_t count);
  List View(const Graph& graph, NodeId view, List operand);
  template <typename TermAt>
  List Make(std::size_t count, TermAt term_at) {
    work_.Spend(count);
    Term* terms = std::pmr::polymorphic_allocator<Term>(&lists_).allocate(count);
    for (std::size_t place = 0; place < count; ++place) terms[place] = term_at(place);
    return {terms, count};
  }
  Term BufferOf(List list, Terms& terms) const {
    return terms.Map(list[0], [&](Term cell) { return buffer_of[cell]; });
  }
  Term limit() const { return static_cast<Term>(buffer_of.size()); }

  std::vector<Term> buffer_of = {kNowhere};  // By cell: the first cell of its buffer.

 private:
  Work& work_;
  std::int64_t grain_ = 0;
  std::pmr::monotonic_buffer_resource lists_;
};

// What the slots of a loop that rebinds can refer to.
class Patterns {
 public:
  Patterns(const Ports& operands, Cells& cells, Terms& terms);
  Ports Choose(std::uint32_t& last_choice);     // The slots at the start of any trip.
  bool Add(const Ports& returned, Work& work);  // True if that trip can end in a new pattern.

 private:
  Cells& cells_;
  Terms& terms_;
  Term first_carrier_;
  std::vector<List> carriers_;  // By slot.
  std::set<std::vector<Term>> patterns_;
  std::uint32_t first_choice_ = 0;
};

// A step takes all that its actions take, and then puts what they put, in their order.
struct Action {
  enum class Kind : std::uint8_t {
    kRead,   // Takes contents, on which the graphs must agree.
    kWrite,  // Puts new contents, the same in both graphs.
    kMove,   // Puts what it takes.
  } kind;
  StepId step;
  Both<Term> from = {kNowhere, kNowhere};
  Both<Term> to = {kNowhere, kNowhere};
};

// A place that a loop carries, as a reference before the loop, during a trip, and for the next trip.
struct Carried {
  Side side;
  Term first, reference, next;
};

struct Actions {
  std::vector<Action> list;           // In the order of the line.
  std::vector<Term> next_cell;        // By step: the first cell that a later step makes.
  std::vector<std::uint32_t> choice;  // By the end of a branch: its choice over the bodies before it.
  // By the step of a loop: its slots, and all that it may change of the cells that are older than it.
  std::map<StepId, std::vector<Carried>> carried;
  bool renames = false;  // Some loop rebinds.
};

Actions ListActions(const Line& line, const Matching& matching, Terms& terms, Work& work);
void CheckContents(const Line& line, const Actions& actions, Terms& terms, Work& work);
void CheckRaces(const Line& line, const Actions& actions, Terms& terms, Work& work);

}  // namespace copyproof::checker
