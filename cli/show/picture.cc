#include "cli/show/picture.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/show/story.h"
#include "cli/show/summary.h"
#include "cli/show/text.h"
#include "fuzz/differential/process.h"
#include "graph/traversal.h"

namespace copyproof::cli {
namespace {

constexpr std::size_t kWidestLabel = 40;
constexpr std::size_t kLargestWholePicture = 40;  // Nodes.
constexpr std::string_view kAlarm = "#c62828";
constexpr std::string_view kRemedy = "#1b7f3b";

struct Shade {
  std::string_view fill;
  std::string_view line;
};
constexpr Shade kNeutral = {"#ffffff", "#8a929b"};
constexpr std::array<Shade, 8> kShades = {{{"#d3e6fb", "#2a6fb8"},
                                           {"#fde3c2", "#c9730a"},
                                           {"#e4d7f5", "#7a4fb5"},
                                           {"#c9efe9", "#148a7b"},
                                           {"#fad6e6", "#b8447a"},
                                           {"#f3efb8", "#8f8410"},
                                           {"#e3d5ca", "#82603f"},
                                           {"#d9e8c4", "#5d8424"}}};

// For an HTML-like label, in which Graphviz would also expand \N and its kin.
std::string Escaped(std::string_view text) {
  return Replaced(Replaced(Replaced(Replaced(text, '\\', "\\\\"), '&', "&amp;"), '<', "&lt;"), '>', "&gt;");
}

// As the notation has it.
std::string PartText(const Part& part) {
  const std::string offset = "at " + (part.offset ? fmt::to_string(*part.offset) : "?");
  return part.strides ? fmt::format("{} strides [{}]", offset, fmt::join(*part.strides, ", ")) : offset;
}

class Painter {
 public:
  Painter(const Graph& graph, const Buffers& buffers, const Scene& scene, const Relabel& relabel)
      : graph_(graph), buffers_(buffers), scene_(scene), relabel_(relabel) {
    for (const NodeId id : scene.nodes) members_[graph.body_of(id)].push_back(id);
    ChoosePoints();
    ChooseShades();
  }

  std::string Paint() && {
    dot_ =
        "digraph copyproof {\n"
        "graph [fontname=monospace fontsize=10 fontcolor=\"#57606a\" ranksep=0.3 nodesep=0.3 labeljust=l]\n"
        "node [fontname=monospace fontsize=11 shape=box style=\"filled,rounded\" margin=\"0.1,0.02\"]\n"
        "edge [fontname=monospace fontsize=9 arrowsize=0.7]\n";
    PaintBodies();
    for (const NodeId id : scene_.nodes) PaintEdgesInto(id);
    for (const ControlEdge edge : scene_.proposed) {
      Line("{0} -> {1} [style=dashed penwidth=2 color=\"{2}\" fontcolor=\"{2}\" label=\" add\"]",
           Exit(edge.from), Entry(edge.to), kRemedy);
    }
    return std::move(dot_) + "}\n";
  }

 private:
  template <typename... Arguments>
  void Line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(dot_), format, std::forward<Arguments>(arguments)...);
    dot_ += '\n';
  }

  bool Shown(NodeId id) const { return std::ranges::binary_search(scene_.nodes, id); }
  std::ptrdiff_t Place(NodeId id) const {
    return std::ranges::lower_bound(scene_.nodes, id) - scene_.nodes.begin();
  }

  // A wrapper whose bodies are shown is drawn as a box above them and, if edges go on from it, a point below.
  bool HasPoint(NodeId id) const { return points_.contains(id); }
  std::string Entry(NodeId id) const { return fmt::format("n{}", Place(id)); }
  std::string Exit(NodeId id) const { return HasPoint(id) ? fmt::format("e{}", Place(id)) : Entry(id); }

  std::string Label(std::string_view text) const {
    std::string label = text.empty() ? " " : Shortened(Printable(text), kWidestLabel);
    return Escaped(relabel_ ? relabel_(std::move(label)) : label);
  }

  void ChoosePoints() {
    std::set<NodeId> opened;
    for (const auto& [body, members] : members_) opened.insert(graph_.body(body).wrapper);

    const auto leaves = [&](NodeId id) {
      if (opened.contains(id) && Shown(id)) points_.insert(id);
    };
    for (const NodeId id : scene_.nodes) {
      ForEachPredecessor(graph_, id, leaves);
      if (graph_.role(id) == Role::kReturn) leaves(graph_.wrapper_of(id));
    }
    for (const ControlEdge edge : scene_.proposed) leaves(edge.from);
  }

  // There are few colours, so they go to the buffers that matter: at a copy, or with several results.
  void ChooseShades() {
    const auto colour = [&](std::uint32_t buffer) {
      shades_.emplace(buffer, kShades[shades_.size() % kShades.size()]);
    };
    const auto colour_ends = [&](NodeId id) {
      if (IsCopy(graph_.role(id))) std::ranges::for_each(buffers_.At(id), colour);
    };
    if (Shown(scene_.copy)) colour_ends(scene_.copy);
    std::map<std::uint32_t, int> results;
    for (const NodeId id : scene_.nodes) {
      colour_ends(id);
      for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
        if (++results[buffers_.Of({id, k})] == 2) colour(buffers_.Of({id, k}));
      }
    }
  }

  Shade ShadeOf(Port port) const {
    const auto found = shades_.find(buffers_.Of(port));
    return found == shades_.end() ? kNeutral : found->second;
  }

  Shade ShadeOf(NodeId id) const { return graph_.result_count(id) > 0 ? ShadeOf(Port{id, 0}) : kNeutral; }

  std::string BodyTitle(NodeId wrapper, std::size_t k) const {
    if (graph_.role(wrapper) == Role::kLoop) return k == 0 ? "condition" : "body";
    if (graph_.role(wrapper) == Role::kCall) return "body";
    if (graph_.node(wrapper).type.ends_with("If") && k < 2) return k == 0 ? "then" : "else";
    return fmt::format("branch {}", k);
  }

  void PaintBodies() {
    // Text to write, and then a body to paint, if any.
    std::vector<std::pair<std::string, BodyId>> pending;
    for (const auto& [body, members] : members_) {
      if (!Shown(graph_.body(body).wrapper)) pending.emplace_back("", body);
    }
    while (!pending.empty()) {
      const auto [text, body] = std::move(pending.back());
      pending.pop_back();
      dot_ += text;
      if (!members_.contains(body)) continue;
      for (const NodeId id : members_.at(body)) {
        PaintNode(id);
        const auto bodies = graph_.bodies(id);
        for (std::size_t k = bodies.size(); k-- > 0;) {
          if (!members_.contains(bodies[k])) continue;
          pending.emplace_back("}\n", kNone);
          pending.emplace_back(
              fmt::format("subgraph cluster_{}_{} {{\nlabel=<{}> style=rounded "
                          "color=\"#c4cad1\" bgcolor=\"#f6f8fa\"\n",
                          Place(id), k, Label(BodyTitle(id, k) + " of " + graph_.node(id).name)),
              bodies[k]);
        }
      }
    }
  }

  std::string Subtitle(NodeId id) const {
    const Node& node = graph_.node(id);
    if (graph_.role(id) == Role::kInput || graph_.role(id) == Role::kParameter) {
      return node.index == kNone ? node.type : fmt::format("{}({})", node.type, node.index);
    }
    if (node.part) return fmt::format("{} {}", node.type, PartText(*node.part));
    if (graph_.rebinds(id)) return node.type + ", rebinds";
    if (graph_.clobbers(id)) return node.type + ", clobbers";
    if (graph_.converts(id)) return node.type + ", converts";
    std::vector<std::uint32_t> written;
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      if (graph_.writes({id, k})) written.push_back(k);
    }
    const std::string title = TypeAndResults(id);
    return written.empty() ? title : fmt::format("{}, writes {}", title, fmt::join(written, " "));
  }

  std::string TypeAndResults(NodeId id) const {
    const Node& node = graph_.node(id);
    for (std::uint32_t k = 0; k < graph_.result_count(id); ++k) {
      if (const auto store = graph_.store({id, k}); !store.empty())
        return fmt::format("{} into {}", node.type, store);
      if (graph_.role(id) == Role::kOperator && graph_.aliased_operand({id, k}) != kNone) {
        return node.type + ", in place";
      }
    }
    return fmt::format("{}{}{}", node.type, graph_.role(id) == Role::kWriteBack ? ", write-back" : "",
                       node.pinned ? ", protected" : "");
  }

  std::string Badge(NodeId id) const {
    std::vector<std::size_t> numbers;
    for (std::size_t k = 0; k < scene_.steps.size(); ++k) {
      if (scene_.steps[k] == id) numbers.push_back(k + 1);
    }
    if (numbers.empty()) return "";
    return fmt::format(
        R"(<td rowspan="2" bgcolor="{}" cellpadding="5"><font color="white"><b>{}</b></font></td>)", kAlarm,
        fmt::join(numbers, ","));
  }

  void PaintNode(NodeId id) {
    const Shade shade = IsWrapper(graph_.role(id)) ? kNeutral : ShadeOf(id);
    const std::string name = Label(graph_.node(id).name);
    std::string subtitle = Label(Subtitle(id));
    if (const std::string_view fx_name = FxName(graph_.node(id)); !fx_name.empty())
      subtitle += fmt::format(R"(<br align="left"/>{}<br align="left"/>)", Label(fx_name));
    Line(
        R"({} [fillcolor="{}" color="{}"{}{} label=<<table border="0" cellspacing="1" cellpadding="1"><tr>{})"
        R"(<td align="left"><b>{}</b></td></tr><tr><td align="left"><font point-size="9">{}</font></td></tr>)"
        "</table>>]",
        Entry(id), shade.fill, id == scene_.copy ? kAlarm : shade.line,
        id == scene_.copy ? " penwidth=3" : "", IsCopy(graph_.role(id)) ? " style=filled" : "", Badge(id),
        name, subtitle);
    if (HasPoint(id)) Line("{} [shape=point width=0.1 color=\"{}\"]", Exit(id), shade.line);
  }

  // Tells which result an edge leaves, and which operand of a write-back is the destination.
  std::string EdgeLabel(Use use) const {
    const Port source = graph_.source(use);
    std::string text = graph_.result_count(source.node) > 1 ? fmt::format(" :{}", source.index) : "";
    if (graph_.role(use.node) == Role::kWriteBack) text += use.index == 0 ? " into" : " from";
    return text.empty() ? "" : fmt::format(" label=<{}>", Label(text));
  }

  void PaintEdgesInto(NodeId id) {
    for (std::uint32_t k = 0; k < graph_.operand_count(id); ++k) {
      const Port source = graph_.source({id, k});
      if (!Shown(source.node)) continue;
      Line("{} -> {} [color=\"{}\" penwidth=1.4{}]", Exit(source.node), Entry(id), ShadeOf(source).line,
           EdgeLabel({id, k}));
    }
    for (const NodeId from : graph_.control_in(id)) {
      if (Shown(from)) Line("{} -> {} [style=dashed color=\"#24292f\"]", Exit(from), Entry(id));
    }
    const NodeId wrapper = graph_.wrapper_of(id);
    if (!Shown(wrapper)) return;
    const auto dotted = [&](const std::string& from, const std::string& to, Shade shade) {
      Line("{} -> {} [style=dotted penwidth=1.4 color=\"{}\"]", from, to, shade.line);
    };
    if (graph_.role(id) == Role::kParameter) {
      dotted(Entry(wrapper), Entry(id), ShadeOf(id));
    }
    if (graph_.role(id) == Role::kReturn) dotted(Entry(id), Exit(wrapper), kNeutral);
    // These keep a body between its wrapper's box and point.
    const std::vector<NodeId>& members = members_.at(graph_.body_of(id));
    if (id == members.front()) Line("{} -> {} [style=invis weight=0]", Entry(wrapper), Entry(id));
    if (id == members.back() && HasPoint(wrapper))
      Line("{} -> {} [style=invis weight=0]", Exit(id), Exit(wrapper));
  }

  const Graph& graph_;
  const Buffers& buffers_;
  const Scene& scene_;
  const Relabel& relabel_;
  std::map<BodyId, std::vector<NodeId>> members_;
  std::map<std::uint32_t, Shade> shades_;
  std::set<NodeId> points_;
  std::string dot_;
};

}  // namespace

std::string DrawScene(const Graph& graph, const Buffers& buffers, const Scene& scene,
                      const Relabel& relabel) {
  return Painter(graph, buffers, scene, relabel).Paint();
}

std::string DrawGraph(const Graph& graph) {
  return DrawScene(graph, Buffers(graph), {.nodes = graph.Nodes()});
}

std::string DrawCounterexample(const Graph& before, const Counterexample& counterexample) {
  const NameIndex names(before);
  const Buffers buffers(before);
  const NodeId copy = counterexample.copy.empty() ? kNone : names.Find(counterexample.copy);
  Scene scene = Neighbourhood(before, buffers, copy, TellStory(counterexample, names));
  if (std::vector<NodeId> all = before.Nodes(); all.size() <= kLargestWholePicture)
    scene.nodes = std::move(all);
  return DrawScene(before, buffers, scene);
}

Expected<std::string> RenderSvg(std::string_view dot) {
  constexpr unsigned kMostSeconds = 60;  // Deep nesting or dense edges can keep `dot` busy for hours.
  const Expected<Process::Filtered> run = Process::Filter({"dot", "-Tsvg"}, dot, kMostSeconds);
  if (!run) return Fail(run.error().message + "; install Graphviz");
  if (run->ending.signal != 0)
    return Fail(fmt::format("Graphviz's 'dot' crashed, or used up the {} s that it gets", kMostSeconds));
  if (run->ending.status == 0) return run->output;
  return Fail(fmt::format("Graphviz's 'dot' failed: {}", run->log.substr(0, run->log.find('\n'))));
}

}  // namespace copyproof::cli
