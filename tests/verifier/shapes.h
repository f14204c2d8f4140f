// Graphs that are too large to write out.
#pragma once

#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "graph/graph.h"

namespace copyproof::test {

// A copy `m` of the input, passed down through `depth` nested wrappers, of which the innermost writes it or
// only reads it. Built directly, because the readers limit nesting.
inline Graph Nested(const std::string& wrapper_type, int depth, bool writes) {
  Graph graph;
  const auto add = [&](BodyId body, Node node, NodeId from) {
    node.operands.resize(from == kNone ? 0 : 1);
    if (node.type != "NetOutput") node.results.resize(1);
    if (node.type == "NetOutput" && body != kRoot) node.operands[0].returns = 0;
    const NodeId id = graph.AddNode(body, std::move(node));
    if (from != kNone) graph.Connect({id, 0}, {from, 0});
    return id;
  };
  BodyId body = kRoot;
  NodeId tensor = add(body, {"m", "TensorMove"}, add(body, {.name = "x", .type = "Data", .index = 0}, kNone));
  for (int level = 0; level < depth; ++level) {
    const NodeId wrapper = add(body, {fmt::format("wrapper{}", level), wrapper_type}, tensor);
    add(body, {fmt::format("return{}", level), "NetOutput"}, wrapper);
    body = graph.AddBody(wrapper);
    tensor = add(body, {.name = fmt::format("data{}", level), .type = "Data", .index = 0}, kNone);
  }
  add(body, {"return", "NetOutput"}, add(body, {.name = "inner", .type = "Foo", .clobbers = writes}, tensor));
  if (const auto finished = graph.Finish(); !finished) throw std::invalid_argument(finished.error().message);
  return graph;
}

// Layer k copies its input to `m<k>`, reads the input once more, and then updates the copy.
inline std::string Layers(int count) {
  std::string text = "x = Data(0); w0 = Transpose(x)\n";
  for (int k = 1; k <= count; ++k) {
    text += fmt::format("m{1} = TensorMove(w{0}); r{1} = Transpose(w{0}); w{1} = Update(inout m{1}, r{1})\n",
                        k - 1, k);
  }
  return text + fmt::format("return w{}\n", count);
}

// Layer k updates a copy `m<k>` of the stream, while another copy takes the old value to output k - 1.
inline std::string WatchedStream(int count) {
  std::string text = "x = Data(0); w0 = Transpose(x)\n";
  std::string outputs;
  for (int k = 1; k <= count; ++k) {
    text += fmt::format("h{1} = TensorMove(w{0}); m{1} = TensorMove(w{0}); w{1} = Update(inout m{1})\n",
                        k - 1, k);
    outputs += fmt::format("h{}, ", k);
  }
  return text + fmt::format("return {}w{}\n", outputs, count);
}

// Chains of writes that race on one buffer. Deleting `m` lets `r` see one more write.
inline std::string RacingChains(int chains, int length) {
  std::string text = "f = Foo()\n";
  for (int k = 0; k < chains * length; ++k) {
    text += fmt::format("w{} = InplaceRelu(inout f)", k);
    text += k % length == 0 ? "\n" : fmt::format(" after w{}\n", k - 1);
  }
  return text + fmt::format("m = TensorMove(f) after w{0}; w = InplaceRelu(inout m); r = Neg(f) after w{0}\n",
                            chains * length - 1);
}

}  // namespace copyproof::test
