// Why acceptance is a proof. A is the first graph, and B the second.
//
// A *step* is a node, or the end of a body: there a loop tests or copies back, and the root's outputs and
// state are read. A *path* picks a body for each run of an If or a Case, and a trip count for each run of a
// loop. A *term* gives a number for each choice of bodies (terms.cc). A *cell* is a buffer, or a block of one
// (cells.cc), and a *reference* is a term that gives a cell. An *action* is a read, a write or a move that a
// step makes through a reference. A *race* is two actions on one cell, one of which changes it, whose steps
// can run in either order. A cell is *changed* if the graphs differ in an action on it, or if moves link it,
// however indirectly, to such a cell.
//
//        A                            B                       along the line
//   f = Exp(x)                   f = Exp(x)              A.f = B.f = 1
//   m = TensorMove(f)                                    A.m = 1
//   w = Scale(inout m)           w = Scale(inout f)      reads 1 in both; A.m = B.f = 2
//   return w                     return w                reads 2 in both
//
// The checker establishes five facts, or abstains.
//
// 1. Nothing is beyond the model, and each part is known. The graphs have the same nodes, but for those that
//    graph/matching.h lets come and go, and one order of all steps, the *line*, suits both (line.cc).
//    Pinned and converting copies are still in place, which gives `protected` and `layout`.
// 2. Where A has edges from one node to another, so has B, copies and NoOps aside (order.cc): `order`.
// 3. On every path, ports that must not share a cell share one in B only if they do in A (actions.cc). No
//    schedule changes a reference, so this gives `overlap` and `output-alias`.
// 4. On every path, run along the line, the graphs have the same contents at each read (contents.cc).
// 5. B has no race on a changed cell. And either (a) B has no race at all; or (b) A has none on a changed
//    cell either, and B orders the steps of both graphs wherever A does (races.cc).
//
// Take a path, and a schedule S of B. It remains to find a schedule of A with the same reads, outputs and
// state. Contents are known by the write that made them, so only moves carry them between cells, and the
// changed cells and the others have no effect on each other. Swapping two neighbouring steps that do not
// race alters no read. So where a graph has no race, each of its schedules reads what the line does.
//
// In case (a), S reads what the line does in B, and by 4 the line is the schedule of A that we want.
// In case (b), drop from S the steps that A lacks, and put in those that B lacks, which the kept order lets
// us do. That is a schedule of A. On the changed cells both read what the line does, and 4 applies. On the
// others both make the same actions in the same order.
#include "verifier/checker/checker.h"

#include "graph/beyond_model.h"
#include "verifier/checker/internal.h"

namespace copyproof::checker {

Outcome Check(const Graph& before, const Graph& after, const Matching& matching) {
  constexpr std::uint64_t kWorkForAnyGraph = 1000000;
  constexpr std::uint64_t kWorkPerItem = 100;
  std::uint64_t items = 0;
  for (const Graph* graph : {&before, &after}) {
    if (const BeyondModel beyond(*graph); !beyond.empty())
      return {false, Reason::kBeyondModel, "a graph is beyond the model: " + beyond.first_cause()};
    items += std::uint64_t{graph->node_limit()} + graph->port_limit() + graph->use_limit();
    for (NodeId id = 0; id < graph->node_limit(); ++id) items += graph->control_in(id).size();
  }
  Work work(kWorkForAnyGraph + kWorkPerItem * items);
  try {
    const Line line(before, after, matching);
    CheckNodeOrder(line, work);
    Terms terms(work);
    const Actions actions = ListActions(line, matching, terms, work);
    CheckContents(line, actions, terms, work);
    CheckRaces(line, actions, terms, work);
  } catch (const Abstention& abstention) {
    return {false, abstention.reason, abstention.what()};
  }
  return {.accepted = true};
}

}  // namespace copyproof::checker
