// What two unrolled graphs have in common: their symbols, their tensors, and their choices.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "graph/parts.h"
#include "verifier/prover/smt/formula.h"
#include "verifier/verdict.h"

namespace copyproof::prover {

using Trips = std::vector<std::uint32_t>;
// Stands for a step, a tensor or some contents, and is the same in both graphs. A buffer's symbol also stands
// for the list of all its elements, and for its initial contents.
using Symbol = std::uint32_t;

// Which tensor a port is. Wherever the port's node runs, exactly one of the conditions holds.
using Tensor = std::map<Symbol, Formula>;

// A tensor that lists some of the elements of another.
struct View {
  Symbol operand;
  Symbol buffer;
  std::vector<Axis> axes;
  Expr offset;
  bool fixed;  // Neither its offset nor one above it is chosen at run time.
};

class Vocabulary {
 public:
  enum class Tag : std::uint8_t { kStep, kLasting, kUnconnected, kFresh, kView, kWritten, kJunk, kAbsent };

  explicit Vocabulary(z3::context& context) : variables(context) {}

  Symbol Intern(Tag tag, std::uint32_t node, std::uint32_t port, const Trips& trips = {});
  const std::vector<Formula>& Choice(std::uint32_t node, const Trips& trips, std::size_t alternatives);
  // A number, or the variable for one run of a view with `at ?`.
  Expr Offset(std::uint32_t node, const Trips& trips, const Window& window);
  Symbol InternView(Symbol operand, const Window& window, const Expr& offset);

  bool has_parts() const { return has_parts_; }
  const View* view(Symbol tensor) const;  // Null for a whole buffer.
  Symbol BufferOf(Symbol tensor) const { return view(tensor) == nullptr ? tensor : view(tensor)->buffer; }
  // A tensor whose size neither graph knows is linked to no part, and is taken to have every place.
  std::optional<std::int64_t> SizeOf(Symbol tensor) const;
  void NoteSize(Symbol tensor, std::optional<std::int64_t> elements);

  Variables variables;
  Formula offsets_fit = true;
  std::set<Symbol> lasting;
  std::set<Symbol> state;  // The lasting buffers whose final contents count.
  std::set<Symbol> donated;
  std::set<Obligation> waived;

 private:
  std::map<std::tuple<Tag, std::uint32_t, std::uint32_t, Trips>, Symbol> symbols_;
  std::map<std::pair<std::uint32_t, Trips>, std::vector<Formula>> choices_;
  std::map<std::pair<std::uint32_t, Trips>, Expr> offsets_;
  std::map<std::pair<std::vector<Axis>, unsigned>, std::uint32_t> windows_;  // By axes and the offset's id.
  bool has_parts_ = false;
  std::map<Symbol, View> views_;
  std::map<Symbol, std::int64_t> sizes_;
};

}  // namespace copyproof::prover
