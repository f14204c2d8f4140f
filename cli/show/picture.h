// Graphs as Graphviz DOT text: bodies are clusters, and a colour is a buffer.
#pragma once

#include <functional>
#include <string>

#include "cli/show/scene.h"
#include "explain/buffers.h"
#include "graph/graph.h"
#include "verifier/verdict.h"

namespace copyproof::cli {

std::string DrawGraph(const Graph& graph);

// The first graph, with the blamed copy marked and the story's nodes numbered. Of a large graph, only their
// neighbourhood.
std::string DrawCounterexample(const Graph& before, const Counterexample& counterexample);

// Gives the text to draw in place of a label that holds the user's names.
using Relabel = std::function<std::string(std::string label)>;

// Labels aside, scenes of one shape give the same text, wherever in the graph they are.
std::string DrawScene(const Graph& graph, const Buffers& buffers, const Scene& scene,
                      const Relabel& relabel = {});

// Runs Graphviz's `dot`, found on PATH. Gives one SVG document for each graph in `dot`, back to back.
Expected<std::string> RenderSvg(std::string_view dot);

}  // namespace copyproof::cli
