// Follows a tensor up to its real source, and down to the graph's outputs: through calls, views, results
// that alias an operand, and other TensorMoves.
//
// A TensorMove is just one more step of such a path, so deleting one changes no verdict on the path. Each
// port's summary is therefore worked out once, and a chain of n copies takes O(n) time.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "reference/analysis/flow.h"

namespace copyproof {

// What lies on the path from a port, itself included, up to its source.
struct Trace {
  Port source;          // Where the path ends.
  Port fork;            // The nearest port that has several consumers, or that shares its buffer with a twin.
  Port stored;          // The nearest result that is written into a variable.
  NodeId part = kNone;  // The nearest view with `at`,
  NodeId repeating_part = kNone;  // and the nearest that may list an element twice.
};

// Where the buffer at a port, and all copies of it, end up.
struct Endpoints {
  Use consumer;          // An operand that does more than hand it on, if there is one.
  Use output;            // One of the graph outputs that it reaches, if any,
  Use differing_output;  // and another that is not paired with the same input.
};

class Tracer {
 public:
  Tracer(const Graph& graph, const BufferFlow& flow);

  Trace TraceUp(Port port);
  Endpoints TraceDown(Port port);

  // The ports from `port` up to its source, as `Decision::path` holds them.
  std::vector<Port> Path(Port port);

  // Another result, or another Data, that takes the same operand or input as `port` does. Else `Port{}`.
  Port Twin(Port port) const;

 private:
  Port StepUp(Port port) const;
  bool IsCurrent(const Trace& trace) const;
  bool HandsOn(Use use) const;
  std::vector<Port> StepsDown(Port port) const;
  Endpoints EndpointsAt(Port port) const;

  const Graph& graph_;
  const BufferFlow& flow_;
  std::vector<Trace> traces_;  // By port. Not yet known if `source` is unconnected.
  std::vector<Endpoints> endpoints_;
  std::vector<bool> endpoints_known_;
};

}  // namespace copyproof
