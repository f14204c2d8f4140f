#include "graph/formats/ge/port_names.h"

#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/format.h>

#include "graph/formats/ge/doubts.h"
#include "graph/formats/ge/op.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

struct NameLists {
  std::string_view names;
  std::string_view ports;
};
constexpr NameLists kInputs = {"_input_name_key", "_input_name_value"};
constexpr NameLists kOutputs = {"_output_name_key", "_output_name_value"};
constexpr NameLists kOldInputs = {"_input_name_idx_key", "_input_name_idx_value"};
constexpr NameLists kOldOutputs = {"_output_name_idx_key", "_output_name_idx_value"};

// The number in `stem`N, or -1.
std::int64_t NumberAfter(std::string_view stem, std::string_view name) {
  std::int64_t number = -1;
  if (!name.starts_with(stem)) return -1;
  return std::from_chars(name.begin() + stem.size(), name.end(), number).ptr == name.end() ? number : -1;
}

bool IsPlaceholder(std::string_view name) {
  return NumberAfter("__input", name) >= 0 || NumberAfter("__output", name) >= 0;
}

// GE writes these two lists, and no others, without a `val_type`.
void LowerLists(const std::map<std::string, std::int64_t>& names, NameLists lists, AttrList& attrs) {
  ge_ir::ListValue& keys = *AddAttr(attrs, lists.names).mutable_list();
  ge_ir::ListValue& ports = *AddAttr(attrs, lists.ports).mutable_list();
  for (const auto& [name, port] : names) {
    keys.add_s(name);
    ports.add_i(port);
  }
}

}  // namespace

PortNames::PortNames(const ge_ir::OpDef& op) {
  const auto read = [&](NameLists lists, std::vector<Entry>& entries) {
    const auto& names = AttrOrEmpty(op.attr(), lists.names).list().s();
    const auto& ports = AttrOrEmpty(op.attr(), lists.ports).list().i();
    if (names.size() != ports.size())
      throw BadInput(fmt::format("attributes {} and {} differ in length", lists.names, lists.ports));
    for (int k = 0; k < names.size(); ++k) {
      if (!names[k].empty()) entries.push_back({names[k], ports[k]});
    }
    return !names.empty();
  };
  const auto read_descriptors = [&](const auto& descriptors, std::vector<Entry>& entries) {
    if (!entries.empty()) return;
    for (int k = 0; k < descriptors.size(); ++k) {
      if (!descriptors[k].name().empty()) entries.push_back({descriptors[k].name(), k});
    }
    from_descriptors_ = from_descriptors_ || !entries.empty();
  };
  read(kInputs, inputs_);
  read(kOutputs, outputs_);
  const bool old = read(kOldInputs, inputs_);
  read(kOldOutputs, outputs_);
  // An old GE lists no outputs, and the name in a descriptor may have come with it from another node.
  outputs_in_doubt_ = old && outputs_.empty();
  if (!old) read_descriptors(op.input_desc(), inputs_);
  read_descriptors(op.output_desc(), outputs_);
  for (std::vector<Entry>* entries : {&inputs_, &outputs_}) {
    std::ranges::sort(*entries, {}, [](const Entry& entry) { return std::pair(entry.name, entry.port); });
  }
}

void PortNames::LiftAliases(Node& node) const {
  if (from_descriptors_ && IsDataType(node.type)) return;  // Both descriptors are of the one tensor.
  for (const auto& [name, port] : outputs_) {
    const auto inputs = std::ranges::equal_range(inputs_, name, {}, &Entry::name);
    if (inputs.empty()) continue;
    if (port < 0 || std::cmp_greater_equal(port, node.results.size())) {
      throw BadInput(fmt::format("the output named '{}' is number {}, which is out of range", name, port));
    }
    if (outputs_in_doubt_) {
      if (OperatorTable::BuiltIn()->EffectOf(node) == nullptr && node.results[port].alias == kNone)
        Doubt(node,
              fmt::format(
                  "has an operand and a result named '{}', in a dump too old to say if they are one buffer",
                  name));
      continue;
    }
    const std::uint32_t operand = CheckedIndex(inputs.front().port, "input number");
    Result& result = node.results[port];
    if (inputs.back().port != operand || (result.alias != kNone && result.alias != operand)) {
      Doubt(node,
            fmt::format("marks result {} as the buffer of two operands; keep one of the markers", port));
    }
    result.alias = operand;
    result.alias_marker = AliasMarker::kSharedName;
  }
}

// `LowerPortNames` calls operand k xk and a fresh result k yk, and does so only to share a name. Taken for
// real, the x1 of `InplaceAddRmsNorm(inout a, b)` would be the wrong operand. A real node with such names
// has its aliases marked, and loses nothing by going without them.
bool PortNames::AreOurOwn() const {
  const auto shared = [](const Entry& entry) { return NumberAfter("x", entry.name) >= 0; };
  const auto input = [](const Entry& entry) { return NumberAfter("x", entry.name) == entry.port; };
  const auto output = [&](const Entry& e) { return shared(e) || NumberAfter("y", e.name) == e.port; };
  return !from_descriptors_ && std::ranges::any_of(outputs_, shared) && std::ranges::all_of(inputs_, input) &&
         std::ranges::all_of(outputs_, output);
}

void PortNames::Describe(Description& description) const {
  if (AreOurOwn()) return;
  const auto name_ports = [](const std::vector<Entry>& entries, std::vector<Description::Port>& ports) {
    for (const auto& [name, port] : entries) {
      if (port >= 0 && port < std::ssize(ports) && !IsPlaceholder(name)) ports[port].name = name;
    }
  };
  name_ports(inputs_, description.operands);
  if (!outputs_in_doubt_) name_ports(outputs_, description.results);
}

// Only one result can have an operand's name. Another that aliases that operand says so by `reuse_input`.
void LowerPortNames(const Node& node, ge_ir::OpDef& op) {
  const auto real_name = [](const Description::Port* port) { return port == nullptr ? "" : port->name; };
  bool has_real_names = false;
  for (std::uint32_t k = 0; k < node.operands.size(); ++k)
    has_real_names = has_real_names || !real_name(node.description.operand(k)).empty();
  const auto aliases = [](const Result& result) { return result.alias != kNone; };
  if (!has_real_names && std::ranges::none_of(node.results, aliases)) return;

  std::map<std::string, std::int64_t> inputs;
  std::vector<std::string> input_names;
  for (std::uint32_t k = 0; k < node.operands.size(); ++k) {
    std::string name = has_real_names ? real_name(node.description.operand(k)) : fmt::format("x{}", k);
    if (name.empty() || inputs.contains(name)) name = fmt::format("__input{}", k);
    inputs.emplace(name, k);
    input_names.push_back(std::move(name));
  }
  std::map<std::string, std::int64_t> outputs;
  bool shares_a_name = false;
  for (int k = 0; k < op.output_desc_size(); ++k) {
    const Result& result = node.results[k];
    const bool by_name = result.alias < input_names.size() &&
                         result.alias_marker == AliasMarker::kSharedName &&
                         outputs.emplace(input_names[result.alias], k).second;
    shares_a_name = shares_a_name || by_name;
    if (by_name) continue;
    const std::string name = has_real_names ? real_name(node.description.result(k)) : fmt::format("y{}", k);
    if (name.empty() || inputs.contains(name) || !outputs.emplace(name, k).second)
      outputs.emplace(fmt::format("__output{}", k), k);
    if (result.alias == kNone) continue;
    op.mutable_output_desc(k)->set_reuse_input(true);
    op.mutable_output_desc(k)->set_reuse_input_index(result.alias);
  }
  if (!has_real_names && !shares_a_name) return;
  LowerLists(inputs, kInputs, *op.mutable_attr());
  LowerLists(outputs, kOutputs, *op.mutable_attr());
}

bool HoldsPortNames(std::string_view attribute) {
  return std::ranges::any_of(std::array{kInputs, kOutputs, kOldInputs, kOldOutputs}, [&](NameLists lists) {
    return attribute == lists.names || attribute == lists.ports;
  });
}

}  // namespace copyproof::formats
