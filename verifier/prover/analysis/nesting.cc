#include "verifier/prover/analysis/nesting.h"

#include <utility>

namespace copyproof::prover {

// A body is made after its wrapper, so its parent has a lower id.
Nesting::Nesting(const Graph& graph) : graph_(graph), bodies_(graph.body_limit()) {
  for (BodyId body = kRoot + 1; body < graph.body_limit(); ++body) {
    const NodeId wrapper = graph.body(body).wrapper;
    const BodyId parent = graph.body_of(wrapper);
    if (graph.bodies(wrapper).front() == body) ++wrappers_named_[graph.node(wrapper).name];
    const Place& above = bodies_[parent];
    const Place& skipped = bodies_[above.jump];
    const bool even = above.depth - skipped.depth == skipped.depth - bodies_[skipped.jump].depth;
    bodies_[body] = {.parent = parent,
                     .barrier = graph.role(wrapper) == Role::kCall ? above.barrier : body,
                     .jump = even ? skipped.jump : parent,
                     .depth = above.depth + 1,
                     .loop_depth = above.loop_depth + (graph.role(wrapper) == Role::kLoop ? 1 : 0)};
  }
}

void Nesting::Converge(BodyId& a, BodyId& b) const {
  if (bodies_[a].depth < bodies_[b].depth) std::swap(a, b);
  while (bodies_[a].depth > bodies_[b].depth) {
    a = bodies_[bodies_[a].jump].depth >= bodies_[b].depth ? bodies_[a].jump : parent(a);
  }
  while (parent(a) != parent(b)) {
    const bool far = bodies_[a].jump != bodies_[b].jump;
    a = far ? bodies_[a].jump : parent(a);
    b = far ? bodies_[b].jump : parent(b);
  }
}

BodyId Nesting::CommonAncestor(BodyId a, BodyId b) const {
  Converge(a, b);
  return a == b ? a : parent(a);
}

bool Nesting::Exclusive(BodyId a, BodyId b) const {
  if (barrier(a) == barrier(b)) return false;
  Converge(a, b);
  const NodeId wrapper = graph_.body(a).wrapper;
  return a != b && wrapper == graph_.body(b).wrapper && graph_.role(wrapper) == Role::kBranch;
}

Nesting::View Nesting::ViewOf(BodyId body, BodyId viewer) const {
  View view;
  const std::uint32_t common_depth = bodies_[CommonAncestor(body, viewer)].depth;
  for (body = barrier(body); bodies_[body].depth > common_depth; body = barrier(parent(body))) {
    const NodeId wrapper = graph_.body(body).wrapper;
    if (graph_.role(wrapper) == Role::kBranch) {
      view.branches.push_back(body);
    } else {
      view = {.loop = wrapper};
    }
  }
  return view;
}

}  // namespace copyproof::prover
