// Effects that come from an operator's type rather than from the file's markers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace copyproof {

enum class OperatorKind : std::uint8_t { kPlain, kView, kCopy };

struct OperatorEffect {
  OperatorKind kind = OperatorKind::kPlain;
  bool elementwise = false;             // A result may share an operand's buffer.
  bool clobbers = false;                // Overwrites every operand.
  std::vector<std::uint32_t> in_place;  // Result n is operand in_place[n], read and written.
  std::string origin;                   // Where a user declared this, as "file:line". Empty: built in.
};

class OperatorTable {
 public:
  // Holds GE's views, copies and elementwise operators.
  OperatorTable();

  // Replaces what the table said of `type`. A node's own markers still apply.
  void Declare(std::string type, OperatorEffect effect);
  const OperatorEffect* Find(std::string_view type) const;

 private:
  std::map<std::string, OperatorEffect, std::less<>> effects_;
};

}  // namespace copyproof
