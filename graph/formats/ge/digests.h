// What an op computes, in a form that two files can be compared by.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/node.h"

namespace copyproof::formats {

// Fills `description.attributes`. A digest depends neither on the encoding nor on the order of a map, and
// holds within one run only.
void DigestAttributes(const ge_ir::OpDef& op, Description& description);

// The layers of a model are described alike, so nodes share what is equal.
class DescriptionPool {
 public:
  void Share(SharedDescription& description);

 private:
  std::unordered_map<std::string, std::shared_ptr<const Description>> known_;
  std::string key_;  // Reused, to spare allocations.
};

}  // namespace copyproof::formats
