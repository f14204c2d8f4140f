// The grower's parts and write-backs.
#include <algorithm>

#include "fuzz/generate/grower.h"

namespace copyproof {

// `WithFittingParts` says later which part it is.
Port Grower::AddPart(Port whole) {
  std::vector<Port> operands = {whole};
  if (mix_.Draw(Feature::kRunTimeOffsets, 8)) operands.push_back(PickOperand());
  const NodeId id = Add("p", "Slice", std::move(operands));
  draft_.items[id].node.part.emplace();
  NoteUse(id);
  return {id, 0};
}

NodeId Grower::AddWriteBack(Port destination, Port source) {
  const NodeId id = Add("a", "Assign", {destination, source});
  Node& node = draft_.items[id].node;
  node.results[0].alias = 0;
  node.pinned = mix_.Draw(Feature::kProtected, 3);
  for (const Port port : {destination, source, Port{id, 0}}) {
    if (port.connected()) frames_.back().near_copies.push_back(port);
  }
  return id;
}

// Takes from the quota, beyond the one node that every step has. The last node is left for a TensorMove.
bool Grower::Afford(std::uint32_t nodes) {
  std::uint32_t& quota = frames_.back().quota;
  if (nodes > quota || nodes >= remaining_) return false;
  quota -= nodes;
  remaining_ -= nodes;
  return true;
}

// Copy, update in place, write back; any of the three may take a part, and each may miss its mark.
void Grower::AddUpdate() {
  const auto nearly = [&](Port port) { return choices_.Percent(12) ? PickOperand() : port; };
  const auto perhaps_part = [&](Port port) {
    return mix_.Draw(Feature::kParts, 15) && Afford(1) ? AddPart(port) : port;
  };
  const Port cache = PickOperand();
  if (choices_.Percent(35) || !Afford(2)) {
    Port value = PickOperand();
    value = choices_.Percent(50) && Afford(1) ? Port{Add("f", "Relu", {value}), 0} : perhaps_part(value);
    AddWriteBack(perhaps_part(cache), value);
    return;
  }
  const Port original = perhaps_part(cache);
  const Port copy = {Add("m", std::string(kTensorMove), {original}), 0};
  const Port updated = perhaps_part(nearly(copy));
  const NodeId update = choices_.Percent(50) ? Add("w", "InplaceRelu", {updated})
                                             : Add("w", "ScatterUpdate", {updated, PickOperand()});
  draft_.items[update].node.results[0].alias = 0;
  NoteUse(update);
  const Port destination = nearly(original == cache || choices_.Percent(50) ? original : perhaps_part(cache));
  const Port source = nearly(updated == copy ? Port{update, 0} : copy);
  const NodeId write_back = AddWriteBack(destination, source);
  if (source.node != update && !choices_.Percent(10)) draft_.items[write_back].after.push_back(update);
}

}  // namespace copyproof
