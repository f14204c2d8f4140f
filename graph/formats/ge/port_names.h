// The names of an op's ports. A result that has an operand's name is that operand's buffer.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/node.h"

namespace copyproof::formats {

class PortNames {
 public:
  // `op` must outlive this. Throws `BadInput`, with no place.
  explicit PortNames(const ge_ir::OpDef& op);

  // Gives the node's results the aliases that shared names stand for. Throws as above.
  void LiftAliases(Node& node) const;
  // Names the ports whose names come from the operator's prototype.
  void Describe(Description& description) const;

 private:
  struct Entry {
    std::string_view name;
    std::int64_t port = 0;
  };
  bool AreOurOwn() const;

  // Sorted by name.
  std::vector<Entry> inputs_;
  std::vector<Entry> outputs_;
  bool from_descriptors_ = false;
  bool outputs_in_doubt_ = false;
};

// Adds the node's port names and aliases to `op`, which has its descriptors already.
void LowerPortNames(const Node& node, ge_ir::OpDef& op);
bool HoldsPortNames(std::string_view attribute);

}  // namespace copyproof::formats
