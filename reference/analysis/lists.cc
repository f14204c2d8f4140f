#include "reference/analysis/lists.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "graph/element_list.h"
#include "graph/parts.h"

namespace copyproof::analysis {
namespace {

std::optional<Window> KnownWindow(const Graph& graph, NodeId view) {
  return graph.size(Port{view, 0}).conflict ? std::nullopt : WindowOf(graph, view);
}

// The last views, as far as they say exactly what they list. The tensor lies within them.
Views FixedEnd(const Graph& graph, Views views) {
  const auto loose = std::find_if(views.rbegin(), views.rend(), [&](NodeId view) {
    const std::optional<Window> window = KnownWindow(graph, view);
    return !window || window->lowest_offset != window->highest_offset;
  });
  return views.last(loose - views.rbegin());
}

bool IsFixed(const Graph& graph, Views views) { return FixedEnd(graph, views).size() == views.size(); }

// The list, at the lowest offsets, within the operand of `top`. Each view must have a window.
ElementList ListOf(const Graph& graph, Views views, NodeId top) {
  ElementList list(graph.size(Use{top, 0}).elements.value());
  for (const NodeId view : views | std::views::reverse) {
    const Window window = WindowOf(graph, view).value();
    list = list.View({window.lowest_offset, window.axes});
  }
  return list;
}

}  // namespace

bool MayRepeat(const Graph& graph, Views views) {
  const auto repeats = [&](Views some) { return ListOf(graph, some, some.back()).Repeats().value_or(true); };
  if (views.empty()) return false;
  if (IsFixed(graph, views)) return repeats(views);
  return std::ranges::any_of(views,
                             [&](NodeId view) { return !KnownWindow(graph, view) || repeats({&view, 1}); });
}

bool MayMeet(const Graph& graph, Views a, Views b, std::size_t common) {
  if (MayRepeat(graph, a.last(common))) common = 0;
  a = FixedEnd(graph, a.first(a.size() - common));
  b = FixedEnd(graph, b.first(b.size() - common));
  if (a.empty() || b.empty()) return true;
  return ListOf(graph, a, a.back()).Meets(ListOf(graph, b, b.back())).value_or(true);
}

bool IsSameList(const Graph& graph, Views a, Views b, std::size_t common) {
  a = a.first(a.size() - common);
  b = b.first(b.size() - common);
  if (a.empty() && b.empty()) return true;
  if (!IsFixed(graph, a) || !IsFixed(graph, b)) return false;
  if (a.empty()) std::swap(a, b);
  return ListOf(graph, a, a.back()).IsSame(ListOf(graph, b, (b.empty() ? a : b).back())).value_or(false);
}

}  // namespace copyproof::analysis
