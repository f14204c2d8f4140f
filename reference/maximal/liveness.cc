#include "reference/maximal/liveness.h"

#include <algorithm>
#include <vector>

namespace copyproof::maximal {

using Kind = Access::Kind;

bool Liveness::Matters(const Access& access) {
  if (access.kind != Kind::kCopyRead) return MattersAtOnce(access);
  constexpr int kMostAccesses = 512;  // After that many, the read is taken to matter.
  int accesses = 0;
  std::vector<Access> copy_reads = {access};
  const AccessVisitor visit = [&](const Access& later) {
    if (later.kind == Kind::kCopyRead && std::ranges::find(copy_reads, later) == copy_reads.end()) {
      copy_reads.push_back(later);
    }
    return MattersAtOnce(later) || ++accesses > kMostAccesses;
  };
  for (std::size_t k = 0; k < copy_reads.size(); ++k) {
    if (AnyReadOfCopy(Access(copy_reads[k]), visit)) return true;
  }
  return false;
}

bool Liveness::MattersAtOnce(const Access& access) const {
  if (access.kind == Kind::kFinal) return analysis_.aliases.KeepsState(access.index);
  return access.kind == Kind::kRead || access.kind == Kind::kOutput;
}

// Visits the accesses that can see what the copy writes.
bool Liveness::AnyReadOfCopy(const Access& copy_read, const AccessVisitor& visit) {
  if (!copy_read.partner.connected()) return true;
  Order& order = analysis_.order;
  const bool copies_back = analysis_.graph.role(copy_read.node) == Role::kLoop;
  const Port written =
      copies_back ? analysis_.graph.source({copy_read.node, copy_read.index}) : copy_read.partner;
  const AccessVisitor visit_if_later = [&](const Access& access) {
    const bool repeats =
        order.LoopAround(access.event) != kNone && order.LoopAround(copy_read.event) != kNone;
    return (repeats || !order.Before(access.event, copy_read.event)) && visit(access);
  };
  std::vector<Port> lasting_origins;
  walker_.Start({});
  return walker_.Up(written, visit_if_later, lasting_origins) ||
         std::ranges::any_of(lasting_origins, [&](Port origin) {
           return walker_.AtLasting(analysis_.aliases.LastingOf(origin), visit_if_later);
         });
}

}  // namespace copyproof::maximal
