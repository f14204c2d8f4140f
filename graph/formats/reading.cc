#include "graph/formats/reading.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/formats/bytes/spaces.h"
#include "graph/formats/input_limits.h"

namespace copyproof::formats {
namespace {

void CheckLimit(std::size_t count, std::size_t limit, std::string_view what, std::size_t offset) {
  if (count > limit) throw BadInput(fmt::format("the graph exceeds the limit of {} {}", limit, what), offset);
}

}  // namespace

Error BadInput::Located(std::string_view name, std::string_view text) const {
  if (offset_ == kNowhere) return {name.empty() ? what() : fmt::format("{}: {}", name, what())};
  const auto line = 1 + std::ranges::count(text.substr(0, offset_), '\n');
  return {fmt::format("{}{}{}: {}", name, name.empty() ? "line " : ":", line, what())};
}

void SizeGuard::AddNode(std::size_t offset) { CheckLimit(++nodes_, kMaxNodes, "nodes", offset); }

void SizeGuard::AddPorts(std::size_t count, std::size_t offset) {
  ports_ += count;
  CheckLimit(ports_, kMaxPorts, "ports", offset);
}

void SizeGuard::CheckDepth(std::size_t depth, std::size_t offset) {
  CheckLimit(depth, kMaxBodyDepth, "bodies inside one another", offset);
}

Options WithPlainValues(Options options) {
  for (auto& [key, value] : options) {
    if (key == kPairOption || key == kDonateOption) value = WithPlainSpaces(value);
  }
  return options;
}

void FinishReading(Graph& graph, Options file_options, const ReadSettings& settings,
                   const std::function<std::size_t(NodeId)>& offset_of) {
  Options options = settings.replacement.value_or(file_options);
  for (const auto& [key, value] : settings.overrides) options[key] = value;
  const bool files_own = options == file_options;
  graph.SetOptions(WithPlainValues(std::move(options)));
  if (settings.operators) graph.SetOperators(settings.operators);
  if (const auto finished = graph.Finish(); !finished) {
    const Invalid& fault = finished.error();
    throw BadInput(fault.message,
                   fault.node != kNone || files_own ? offset_of(fault.node) : BadInput::kNowhere);
  }
}

Construct ConstructOfType(std::string_view type) {
  const OperatorEffect* effect = OperatorTable::BuiltIn()->Find(type);
  return effect == nullptr ? Construct::kOrdinary : effect->construct;
}

}  // namespace copyproof::formats
