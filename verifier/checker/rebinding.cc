// In a loop that rebinds, the slots refer to other cells on each trip, and a body makes new cells without
// end. But only those that a slot refers to outlive their trip. So the loop has a *carrier* for each place of
// each slot, and such a cell is renamed to the carrier of the first place that refers to it. That leaves
// finitely many *patterns* in which a trip can start. One of them is chosen, as a branch is, until no trip
// ends in a new one. The contents follow the slots, and not the names (contents.cc).
//   l = While(x, y) rebinds { } { a = Data(0); n = Neg(a); return n, a }   # (x, y), (C0, x) and (C0, C1)
#include "verifier/checker/internal.h"

namespace copyproof::checker {

Patterns::Patterns(const Ports& operands, Cells& cells, Terms& terms)
    : cells_(cells), terms_(terms), first_carrier_(cells.limit()) {
  std::vector<Term> first;
  for (const Both<List> operand : operands) carriers_.push_back(cells.NewBuffer(Length(operand)));
  for (const Side side : kSides) {
    for (const Both<List> operand : operands)
      first.insert(first.end(), operand[side].begin(), operand[side].end());
  }
  patterns_.insert(std::move(first));
}

Ports Patterns::Choose(std::uint32_t& last_choice) {
  first_choice_ = last_choice + 1;
  last_choice += patterns_.size();
  Ports slots(carriers_.size());
  std::size_t next = 0;
  for (const Side side : kSides) {
    for (std::size_t k = 0; k < slots.size(); ++k) {
      slots[k][side] = cells_.Make(carriers_[k].size(), [&](std::size_t /*place*/) {
        Term term = (*patterns_.begin())[next];
        for (std::uint32_t choice = first_choice_; const std::vector<Term>& pattern : patterns_)
          term = terms_.Fork(choice++, pattern[next], term);
        ++next;
        return term;
      });
    }
  }
  return slots;
}

bool Patterns::Add(const Ports& returned, Work& work) {
  std::vector<Term> renamed;
  for (const Side side : kSides) {
    std::vector<std::pair<Term, Term>> places;  // What each refers to, and its carrier.
    for (std::size_t k = 0; k < returned.size(); ++k) {
      const List list = returned[k][side];
      Length({list, carriers_[k]});
      const Term is_new = terms_.Map(list[0], [&](Term cell) { return cell >= first_carrier_ ? 1 : 0; });
      // Carriers of two slots are two buffers, so they cannot stand for two parts of one.
      for (std::size_t j = 0; j < k && is_new != 0; ++j) {
        const List other = returned[j][side];
        const Term differs = terms_.IfEqual(terms_.Same(list, other), 1, 0, is_new);
        if (terms_.IfEqual(cells_.BufferOf(list, terms_), cells_.BufferOf(other, terms_), differs, 0) != 0)
          throw Abstention(Reason::kBeyondModel, "a loop may rebind to two parts of a buffer of its own");
      }
      for (std::size_t place = 0; place < list.size(); ++place) {
        Term name = places.emplace_back(list[place], carriers_[k][place]).second;
        work.Spend(places.size());
        for (auto earlier = places.rbegin(); earlier != places.rend(); ++earlier)
          name = terms_.IfEqual(list[place], earlier->first, earlier->second, name);
        renamed.push_back(terms_.IfEqual(is_new, 1, name, list[place]));
      }
    }
  }
  const std::size_t known = patterns_.size();
  patterns_.merge(terms_.Cases(std::move(renamed), first_choice_));
  return patterns_.size() > known;
}

}  // namespace copyproof::checker
