// The reads and writes of buffers, and walks that find them.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "reference/analysis/aliases.h"
#include "reference/analysis/order.h"
#include "reference/analysis/symbol_table.h"
#include "reference/maximal/links.h"

namespace copyproof::maximal {

using analysis::Aliases;
using analysis::Event;
using analysis::Order;

struct Access {
  enum class Kind : std::uint8_t {
    kRead,      // By an operator, a view, a selector or a loop's test.
    kCopyRead,  // By any kind of copy. It matters only if what that writes is read.
    kClobber,   // An operator overwrites an operand.
    kWrite,     // Of a result, or of a loop's slot.
    kHold,      // A loop keeps the buffer in a slot that it never copies into.
    kOutput,
    kFinal,  // A lasting buffer when the run ends. The caller reads it, unless it is donated or paired.
  };

  Kind kind = Kind::kRead;
  Event event = kNone;
  NodeId node = kNone;      // For a test or a copy-back, the loop.
  std::uint32_t index = 0;  // Of the operand, result, slot or output; for kFinal, the lasting buffer.
  Port port;                // Whose buffer it is. Unconnected for kFinal.
  Port partner;             // The other end of a copy or a copy-back.

  bool writes() const { return kind == Kind::kClobber || kind == Kind::kWrite; }
  // Whether it bears on another access that only reads.
  bool exposes() const { return writes() || kind == Kind::kOutput; }
  auto operator<=>(const Access&) const = default;
};

// What the parts of `maximal` share.
struct Analysis {
  Analysis(const Graph& analysed, const SymbolTable& table)
      : graph(analysed),
        symbols(table),
        flow(table.flow()),
        order(analysed),
        aliases(analysed, flow),
        near_rebinding(FindRebinding(analysed, table)) {}

  const Graph& graph;
  const SymbolTable& symbols;
  const BufferFlow& flow;
  Order order;
  Aliases aliases;
  std::vector<bool> near_rebinding;
};

// Returns true to end a walk.
using AccessVisitor = std::function<bool(const Access&)>;

// Whether an origin is a result that its node writes, rather than an input, a variable or a constant.
bool IsWritten(const Graph& graph, Port origin);
Access WriteOf(const Graph& graph, Port result);
Access ReadBy(const Graph& graph, NodeId copy, std::uint32_t index = 0);
Access FinalStateOf(const Analysis& analysis, LastingId lasting);

// Walks the flow, and meets each port once in each direction from one `Start` to the next. Every function
// says whether its visitor ended the walk. A visitor may use another walker, but not this one.
class AccessWalker {
 public:
  struct Scope {
    bool exposing_only = false;       // Passes over what leads to no write and no output.
    Event location = kNone;           // If set, passes over the branches that exclude it.
    std::function<bool(Port)> prune;  // If set and true of a port, passes over all below it.
  };
  // Given each port above the start. Returns true if it accounts for all above that port.
  using Shortcut = std::function<bool(Port)>;

  explicit AccessWalker(Analysis& analysis);

  void Start(Scope scope);
  void Exclude(Port port) { marks_[graph_.port_number(port)].down = walk_; }

  // The accesses at the uses of `port`, and wherever they hand its buffer.
  bool Down(Port port, const AccessVisitor& visit);
  // `Down` from `port` and from every port above it, nearest first. Adds those origins that lie in a lasting
  // buffer.
  bool Up(Port port, const AccessVisitor& visit, std::vector<Port>& lasting_origins,
          const Shortcut& shortcut = {});
  // If `origin` still lies in `lasting`: its write, and `Down` from it.
  bool AtOrigin(Port origin, LastingId lasting, const AccessVisitor& visit);
  // The final state of `lasting`, and `AtOrigin` for each of its origins.
  bool AtLasting(LastingId lasting, const AccessVisitor& visit);

 private:
  struct Marks {
    std::uint32_t down = 0;
    std::uint32_t up = 0;
  };

  bool AtPort(Port port, const AccessVisitor& visit);
  bool AtUse(Use use, Port source, const AccessVisitor& visit);
  bool AtReturn(Use use, Port source, const AccessVisitor& visit);
  bool AtSlot(Use slot, Port source, const AccessVisitor& visit);
  void HandOn(Use use);
  Use LatestUse(Port port);

  Analysis& analysis_;
  const Graph& graph_;
  Scope scope_;
  std::uint32_t walk_ = 0;
  std::vector<Marks> marks_;                            // By port.
  std::vector<Port> open_;                              // Of `Down`,
  std::vector<Port> above_;                             // and of `Up`.
  std::unordered_map<std::uint32_t, Use> latest_uses_;  // By port, for those with many.
};

}  // namespace copyproof::maximal
