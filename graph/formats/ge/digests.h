// What an op computes, in a form that two files can be compared by.
#pragma once

#include "graph/formats/ge/ge_ir.pb.h"
#include "graph/node.h"

namespace copyproof::formats {

// Fills `description.attributes`. A digest depends neither on the encoding nor on the order of a map, and
// holds within one run only.
void DigestAttributes(const ge_ir::OpDef& op, Description& description);

}  // namespace copyproof::formats
