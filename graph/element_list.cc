#include "graph/element_list.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

namespace copyproof {
namespace {

using Strided = ElementList::Strided;
__extension__ using Wide = __int128;

constexpr std::size_t kMostPieces = 1024;
constexpr std::int64_t kMostWork = 1 << 18;

std::int64_t SizeOf(const Strided& list) {
  std::int64_t size = 1;
  for (const Axis& axis : list.axes) size *= axis.count;
  return size;
}

std::int64_t ElementAt(const Strided& list, std::int64_t place) {
  std::int64_t element = list.offset;
  for (auto axis = list.axes.rbegin(); axis != list.axes.rend() && axis->count > 0; place /= axis++->count)
    element += place % axis->count * axis->stride;
  return element;
}

// One spelling for each list: no axis of one step, and no two axes that are one.
Strided Canonical(const Strided& list) {
  Strided plain = {list.offset};
  for (const Axis& axis : list.axes) {
    if (axis.count == 1) continue;
    if (!plain.axes.empty() && plain.axes.back().stride == Wide{axis.count} * axis.stride) {
      plain.axes.back() = {plain.axes.back().count * axis.count, axis.stride};
    } else {
      plain.axes.push_back(axis);
    }
  }
  return plain;
}

// `outer` as seen from below `inner`. That is strided if no step along it carries from one of `inner`'s
// digits into the next: rows 1 to 2 of a transposed matrix are, and its places 3 to 10 are not.
std::optional<Strided> Through(const Strided& inner, const Strided& outer) {
  Strided composed = {ElementAt(inner, outer.offset)};
  for (const Axis& axis : outer.axes)
    composed.axes.push_back({axis.count, ElementAt(inner, outer.offset + axis.stride) - composed.offset});
  std::int64_t weight = 1;
  for (auto digit = inner.axes.rbegin(); digit != inner.axes.rend(); weight *= digit++->count) {
    const std::int64_t first = outer.offset / weight % digit->count;
    Wide lowest = first;
    Wide highest = first;
    for (const Axis& axis : outer.axes) {
      const Wide span = Wide{(outer.offset + axis.stride) / weight % digit->count - first} * (axis.count - 1);
      (span < 0 ? lowest : highest) += span;
    }
    if (lowest < 0 || highest >= digit->count) return std::nullopt;
  }
  return composed;
}

// Spells each axis of `outer` that runs over whole rows of `inner` as rows and columns.
Strided AlongRows(const Strided& inner, Strided outer) {
  std::int64_t row = 1;
  for (auto digit = inner.axes.rbegin(); digit != inner.axes.rend(); ++digit) {
    row *= digit->count;
    for (auto axis = outer.axes.begin(); axis != outer.axes.end(); ++axis) {
      const std::int64_t steps =
          axis->stride == 0 || row % axis->stride != 0 ? 1 : row / std::abs(axis->stride);
      if (steps == 1 || axis->count <= steps || axis->count % steps != 0) continue;
      const Axis rows = {std::exchange(axis->count, steps) / steps, axis->stride * steps};
      axis = outer.axes.insert(axis, rows) + 1;
    }
  }
  return outer;
}

// Where to cut the outermost axis of a stretch that is not strided: at the end of a row if it runs along one.
std::int64_t CutOf(const Strided& inner, const Strided& outer) {
  const Axis axis = outer.axes.front();
  std::int64_t cut = axis.count / 2;
  std::int64_t row = 1;
  for (auto digit = inner.axes.rbegin(); axis.stride == 1 && digit != inner.axes.rend(); ++digit) {
    row *= digit->count;
    const std::int64_t first = row - outer.offset % row;
    const std::int64_t last = axis.count - (outer.offset + axis.count) % row;
    if (first < axis.count) cut = first < row || last == axis.count ? first : last;
  }
  return cut;
}

std::optional<std::vector<Strided>> PiecesThrough(const Strided& inner, std::vector<Strided> pending) {
  std::ranges::reverse(pending);
  std::vector<Strided> pieces;
  while (!pending.empty()) {
    if (pieces.size() + pending.size() > kMostPieces) return std::nullopt;
    Strided head = Canonical(pending.back());
    pending.pop_back();
    std::optional<Strided> piece = Through(inner, head);
    if (!piece) piece = Through(inner, AlongRows(inner, head));
    if (piece) {
      pieces.push_back(Canonical(*piece));
      continue;
    }
    const std::int64_t cut = CutOf(inner, head);
    Strided& tail = pending.emplace_back(head);
    tail.offset += cut * head.axes[0].stride;
    tail.axes[0].count -= cut;
    head.axes[0].count = cut;
    pending.push_back(std::move(head));
  }
  return pieces;
}

// Asks whether some sum of multiples, each factor within its bounds, is zero.
class Sum {
 public:
  explicit Sum(Wide constant) : target_(-constant) {}

  void Add(std::int64_t stride, std::int64_t lowest, std::int64_t highest) {
    target_ -= Wide{stride} * (stride < 0 ? highest : lowest);
    if (stride != 0 && highest > lowest) spans_[std::abs(stride)] += highest - lowest;
  }
  void Add(const Strided& list, int sign, std::size_t from_axis = 0) {
    for (std::size_t k = from_axis; k < list.axes.size(); ++k)
      Add(sign * list.axes[k].stride, 0, list.axes[k].count - 1);
  }

  // Meaningless if it leaves `work` negative.
  bool CanBeZero(std::int64_t& work) const {
    std::vector<Term> terms = {{}};
    for (const auto& [stride, span] : spans_) {
      const Term& below = terms.back();
      terms.push_back({stride, span, below.reach + stride * span, std::gcd(below.divisor, stride)});
    }
    return Solve(terms, terms.size() - 1, target_, work);
  }

 private:
  // A stride, how many times it may be taken, and what it and all shorter ones reach and are multiples of.
  struct Term {
    std::int64_t stride = 0;
    Wide span = 0;
    Wide reach = 0;
    std::int64_t divisor = 0;
  };

  // The longest stride first. It recurses once for each axis, and a size of 2^60 has at most 60.
  static bool Solve(const std::vector<Term>& terms, std::size_t k, Wide target, std::int64_t& work) {
    if (k == 0 || target < 0 || target > terms[k].reach || target % terms[k].divisor != 0) return target == 0;
    const Wide stride = terms[k].stride;
    for (Wide times = std::min(terms[k].span, target / stride); times >= 0 && --work >= 0; --times) {
      const Wide rest = target - times * stride;
      if (rest > terms[k - 1].reach) break;
      if (Solve(terms, k - 1, rest, work)) return true;
    }
    return false;
  }

  Wide target_;
  std::map<std::int64_t, Wide> spans_;
};

bool Meet(const Strided& a, const Strided& b, std::int64_t& work) {
  Sum sum(Wide{a.offset} - b.offset);
  sum.Add(a, 1);
  sum.Add(b, -1);
  return --work >= 0 && sum.CanBeZero(work);
}

// Two places with one element agree on the axes before some axis k, and the first is further along that one.
bool RepeatsWithin(const Strided& list, std::int64_t& work) {
  for (std::size_t k = 0; k < list.axes.size(); ++k) {
    Sum sum(0);
    sum.Add(list.axes[k].stride, 1, list.axes[k].count - 1);
    sum.Add(list, 1, k + 1);
    sum.Add(list, -1, k + 1);
    if (sum.CanBeZero(work)) return true;
  }
  return false;
}

// Finds each digit by bisection, the outermost first.
std::int64_t LastPlaceIn(Strided rest, std::int64_t element, std::int64_t& work) {
  if (!Meet(rest, {element}, work)) return ElementList::kUnlisted;
  std::int64_t place = 0;
  for (; !rest.axes.empty(); rest.axes.erase(rest.axes.begin())) {
    const Axis axis = rest.axes.front();
    std::int64_t digit = 0;
    for (std::int64_t end = axis.count; end - digit > 1;) {
      const std::int64_t middle = digit + (end - digit) / 2;
      Strided upper = {rest.offset + middle * axis.stride, rest.axes};
      upper.axes[0].count = end - middle;
      (Meet(upper, {element}, work) ? digit : end) = middle;
    }
    place = place * axis.count + digit;
    rest.offset += digit * axis.stride;
  }
  return place;
}

// How many places from this one on lie along the innermost axis of one piece.
std::int64_t RunFrom(const std::vector<Strided>& pieces, std::int64_t place) {
  auto piece = pieces.begin();
  while (place >= SizeOf(*piece)) place -= SizeOf(*piece++);
  return piece->axes.empty() ? 1 : piece->axes.back().count - place % piece->axes.back().count;
}

}  // namespace

ElementList::ElementList(std::int64_t size) : views_{{0, {{size, 1}}}}, pieces_(std::in_place) {
  if (size > 0) pieces_->push_back(Canonical(views_[0]));
}

ElementList ElementList::View(const Strided& part) const {
  if (SizeOf(part) == 0 || size() == 0) return ElementList(0);
  ElementList view = *this;
  if (pieces_ && pieces_->size() == 1) view.views_ = *pieces_;
  view.pieces_ = {part};
  for (auto below = view.views_.rbegin(); view.pieces_ && below != view.views_.rend(); ++below)
    view.pieces_ = PiecesThrough(*below, *std::move(view.pieces_));
  view.views_.push_back(part);
  return view;
}

std::int64_t ElementList::size() const { return SizeOf(views_.back()); }

std::int64_t ElementList::At(std::int64_t place) const {
  for (auto view = views_.rbegin(); view != views_.rend(); ++view) place = ElementAt(*view, place);
  return place;
}

std::optional<std::int64_t> ElementList::LastPlace(std::int64_t element) const {
  if (!pieces_) return std::nullopt;
  std::int64_t work = kMostWork;
  std::int64_t first = size();
  for (auto piece = pieces_->rbegin(); piece != pieces_->rend(); ++piece) {
    first -= SizeOf(*piece);
    const std::int64_t place = LastPlaceIn(*piece, element, work);
    if (work < 0) return std::nullopt;
    if (place != kUnlisted) return first + place;
  }
  return kUnlisted;
}

std::optional<bool> ElementList::Meets(const ElementList& other) const {
  if (!pieces_ || !other.pieces_) return std::nullopt;
  std::int64_t work = kMostWork;
  for (const Strided& piece : *pieces_) {
    if (std::ranges::any_of(*other.pieces_, [&](const Strided& each) { return Meet(piece, each, work); }))
      return true;
  }
  return work < 0 ? std::nullopt : std::optional(false);
}

// Two runs of one length are the same if they start and end alike.
std::optional<bool> ElementList::IsSame(const ElementList& other) const {
  if (size() != other.size()) return false;
  if (!pieces_ || !other.pieces_) return views_ == other.views_ ? std::optional(true) : std::nullopt;
  if (pieces_->size() <= 1 && other.pieces_->size() <= 1) return pieces_ == other.pieces_;
  std::size_t runs = 0;
  for (std::int64_t place = 0; place < size(); ++runs) {
    if (runs == kMostPieces * 16) return pieces_ == other.pieces_ ? std::optional(true) : std::nullopt;
    const std::int64_t last = place + std::min(RunFrom(*pieces_, place), RunFrom(*other.pieces_, place)) - 1;
    if (At(place) != other.At(place) || At(last) != other.At(last)) return false;
    place = last + 1;
  }
  return true;
}

std::optional<bool> ElementList::Repeats() const {
  std::int64_t work = kMostWork;
  const auto repeats = [&](const Strided& list) { return RepeatsWithin(Canonical(list), work); };
  if (size() == 0 || (std::ranges::none_of(views_, repeats) && work >= 0)) return false;
  if (!pieces_) return std::nullopt;
  for (auto piece = pieces_->begin(); piece != pieces_->end(); ++piece) {
    if (repeats(*piece) ||
        std::any_of(pieces_->begin(), piece, [&](const Strided& each) { return Meet(*piece, each, work); }))
      return true;
  }
  return work < 0 ? std::nullopt : std::optional(false);
}

}  // namespace copyproof
