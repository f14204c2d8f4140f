#include "verifier/prover/exact/contents.h"

#include <algorithm>
#include <utility>

namespace copyproof::prover {
namespace {

// A read among n racing writes makes n * n terms, which take time and memory that Z3 does not count.
constexpr std::uint64_t kUnitsPerRacingPair = 16;
constexpr std::uint64_t kUnitsPerPlacedRead = 200;

using Source = decltype(Value::origin);

// Origins are only ever compared, so integers cost no arithmetic.
z3::expr Term(const Source& origin, z3::context& context) {
  const auto* symbol = std::get_if<Symbol>(&origin);
  return symbol != nullptr ? context.int_val(*symbol) : z3::expr(std::get<Expr>(origin));
}

Formula Differ(const z3::expr& a, const z3::expr& b) {
  if (z3::eq(a, b) || (a.is_numeral() && b.is_numeral())) return !z3::eq(a, b);
  return Formula(a != b);
}

Formula OriginsDiffer(const Source& a, const Source& b) {
  const auto* term = std::get_if<Expr>(std::holds_alternative<Expr>(a) ? &a : &b);
  if (term == nullptr) return std::get<Symbol>(a) != std::get<Symbol>(b);
  return Differ(Term(a, term->ctx()), Term(b, term->ctx()));
}

Place Choose(const Formula& condition, const Place& then, const Place& otherwise) {
  if (!then || condition.is_true() || z3::eq(*then, *otherwise)) return then;
  return condition.is_false() ? otherwise : z3::ite(condition.Term(then->ctx()), *then, *otherwise);
}

Value Choose(const Formula& condition, const Value& then, const Value& otherwise, z3::context& context) {
  if (condition.is_true() || condition.is_false()) return condition.is_true() ? then : otherwise;
  Value chosen = {then.origin, Choose(condition, then.place, otherwise.place)};
  if (!OriginsDiffer(then.origin, otherwise.origin).is_false())
    chosen.origin =
        Expr(z3::ite(condition.Term(context), Term(then.origin, context), Term(otherwise.origin, context)));
  return chosen;
}

}  // namespace

Place AnyPlace(Vocabulary& vocabulary) {
  return vocabulary.has_parts() ? Place(vocabulary.variables.NewInteger()) : std::nullopt;
}

Formula Differ(const Value& a, const Value& b) {
  return OriginsDiffer(a.origin, b.origin) | (a.place ? Differ(*a.place, *b.place) : false);
}

// A model does not evaluate a quantifier. What is left then has no variables, and the next query decides it.
Value Evaluate(const Value& value, const z3::model& model) {
  Value known = value;
  if (const auto* term = std::get_if<Expr>(&value.origin)) {
    const Expr origin = model.eval(*term, true);
    known.origin = origin.is_numeral() ? Source(origin.get_numeral_uint()) : Source(origin);
  }
  if (value.place) known.place = model.eval(*value.place, true);
  return known;
}

// Without parts, working through the steps in order keeps the recursion one deep.
Contents::Contents(const Unrolling& unrolling, RunsBefore order, Vocabulary& vocabulary, Elements& elements,
                   Solver& solver, Budget& budget, const StandIns& stand_ins)
    : unrolling_(unrolling),
      order_(std::move(order)),
      vocabulary_(vocabulary),
      elements_(elements),
      solver_(solver),
      budget_(budget) {
  for (std::size_t step = 0; step < unrolling.steps.size(); ++step) AddWrites(step, stand_ins);
  for (std::size_t step = 0; step < unrolling.steps.size() && !vocabulary.has_parts(); ++step) {
    for (std::size_t read = 0; read < unrolling.steps[step].reads.size(); ++read)
      SeenBy(step, read, std::nullopt, {});
  }
  DefineForwards();
}

// In any one schedule a read depends only on earlier ones, so these equations have exactly one solution.
void Contents::DefineForwards() {
  while (!undefined_.empty()) {
    for (const Reads::const_iterator& entry : std::exchange(undefined_, {})) {
      const auto& [key, forward] = *entry;
      const Value seen = SeenBy(std::get<0>(key), std::get<1>(key), forward.place, forward.passed);
      if (budget_.left() > 0) solver_.Assert(!Differ(forward.value, seen));
    }
  }
}

// A value that leaves out the writes of fewer copies will do, as none of those writes comes before the read.
const Value* Contents::Find(const Reads& reads, const ReadKey& key, const Passed& passed) {
  for (auto [known, last] = reads.equal_range(key); known != last; ++known) {
    if (std::ranges::includes(passed, known->second.passed)) return &known->second.value;
  }
  return nullptr;
}

void Contents::AddWrites(std::size_t index, const StandIns& stand_ins) {
  const Step& step = unrolling_.steps[index];
  std::vector<Write> losing;
  std::vector<Write> winning;
  for (std::size_t k = 0; k < step.writes.size(); ++k) {
    if (step.kind == Step::Kind::kOperator) {
      winning.push_back({index, k, true,
                         vocabulary_.Intern(Vocabulary::Tag::kWritten, step.symbol, step.writes[k].number)});
      continue;
    }
    const std::optional<StandIn> stand_in = stand_ins ? stand_ins(index, k) : std::nullopt;
    if (!stand_in) {
      winning.push_back(
          {index, k, !elements_.SameList(step.reads[k].tensor, step.writes[k].tensor), std::nullopt});
      continue;
    }
    losing.push_back({index, k, stand_in->renames & !stand_in->moves, stand_in->contents});
    winning.push_back({index, k, stand_in->moves, stand_in->contents});
  }
  losing.insert(losing.end(), winning.begin(), winning.end());
  for (Write& write : losing) {
    if (write.happens.is_false()) continue;
    for (const auto& [symbol, condition] : step.writes[write.index].tensor)
      writes_to_[vocabulary_.BufferOf(symbol)].push_back(writes_.size());
    writes_.push_back(std::move(write));
  }
}

// The step past the last one stands for the end of the run.
Formula Contents::Before(std::size_t a, std::size_t b) {
  if (b == unrolling_.steps.size() || unrolling_.Ordered(a, b)) return true;
  if (a == b || unrolling_.Ordered(b, a)) return false;
  budget_.Spend(kUnitsPerRacingPair);
  const auto known = racing_.find({a, b});
  return known != racing_.end() ? known->second
                                : racing_.emplace(std::pair(a, b), order_(a, b)).first->second;
}

Value Contents::SeenBy(std::size_t step, std::size_t read, const Place& place, const Passed& passed) {
  const ReadKey key = {step, read, place ? place->id() : 0};
  if (const Value* known = Find(seen_, key, passed)) return *known;
  if (place) budget_.Spend(kUnitsPerPlacedRead);
  Value value = LastWritten(unrolling_.steps[step].reads[read].tensor, step, place, passed);
  return seen_.emplace(key, Known{place, passed, std::move(value)})->second.value;
}

// If copies a and b race and each shifts one buffer, then what a reads at place p may be what b read at p +
// 1, which may be what a read at p + 2, and so on without end. But a's read counts only in schedules where it
// comes before a's write, and then so does all that it depends on. So a's writes are left out from here on.
Value Contents::Written(const Hit& hit, std::size_t reader, const Passed& passed) {
  const Write& write = *hit.write;
  if (write.contents) return {*write.contents, hit.place};
  if (write.step < reader) return SeenBy(write.step, write.index, hit.place, passed);
  const ReadKey key = {write.step, write.index, hit.place ? hit.place->id() : 0};
  Passed further = passed;
  if (hit.place) further.insert(write.step);
  if (const Value* known = Find(forwards_, key, further)) return *known;
  Value variable = {Expr(vocabulary_.variables.NewInteger()), AnyPlace(vocabulary_)};
  undefined_.emplace_back(forwards_.emplace(key, Known{hit.place, std::move(further), variable}));
  return variable;
}

// Whether the written tensor lists the element that is read, and where.
Contents::Hit Contents::Land(const Write& write, const Tensor& tensor, const Place& place) {
  const Tensor& written = unrolling_.steps[write.step].writes[write.index].tensor;
  if (!place) return {&write, elements_.SameBuffer(tensor, written), place};
  Hit hit = {&write, false, place};
  for (const auto& [read, read_if] : tensor) {
    for (const auto& [target, written_if] : written) {
      if (elements_.Meet({{read, true}}, {{target, true}}).is_false()) continue;
      Elements::Listing listing = {true, *place};
      if (read != target || !elements_.Repeats({{read, true}}).is_false())
        listing = elements_.Find(target, elements_.At(read, *place));
      const Formula lands = read_if & written_if & listing.listed;
      hit.place = hit.hits.is_false() ? listing.place : Choose(lands, listing.place, hit.place);
      hit.hits = hit.hits | lands;
    }
  }
  return hit;
}

// The writes that can be the last before the read, from the highest down.
std::vector<Contents::Hit> Contents::Hits(const Tensor& tensor, std::size_t reader, const Place& place,
                                          const Passed& passed) {
  std::vector<std::size_t> candidates;
  for (const auto& [symbol, condition] : tensor) {
    const std::vector<std::size_t>& writes = writes_to_[vocabulary_.BufferOf(symbol)];
    candidates.insert(candidates.end(), writes.begin(), writes.end());
  }
  std::ranges::sort(candidates, std::greater());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());

  const Formula reader_runs =
      reader < unrolling_.steps.size() ? unrolling_.steps[reader].guard : Formula(true);
  std::vector<Hit> hits;
  StepSet overwritten;
  for (const std::size_t candidate : candidates) {
    const Write& write = writes_[candidate];
    if (overwritten.contains(write.step) || passed.contains(write.step)) continue;
    const Step& step = unrolling_.steps[write.step];
    // What a read sees matters only where it runs.
    const Formula runs = step.guard.SameAs(reader_runs) ? Formula(true) : step.guard;
    const Formula in_time = Before(write.step, reader) & runs & write.happens;
    if (in_time.is_false()) continue;
    Hit hit = Land(write, tensor, place);
    hit.hits = in_time & hit.hits;
    if (hit.hits.is_true()) overwritten.InsertAll(step.earlier);
    if (!hit.hits.is_false()) hits.push_back(std::move(hit));
  }
  return hits;
}

// The last write in the schedule is the highest that hits and has no lower one hitting after it: a higher one
// that hits has that very write after it. The value means nothing at a place that the tensor lacks.
Value Contents::LastWritten(const Tensor& tensor, std::size_t reader, const Place& place,
                            const Passed& passed) {
  z3::context& context = vocabulary_.variables.context();
  const auto initial = [&](Symbol symbol) {
    return Value{vocabulary_.BufferOf(symbol), place ? Place(elements_.At(symbol, *place)) : place};
  };
  Value value = initial(tensor.begin()->first);
  if (budget_.left() == 0) return value;
  for (const auto& [symbol, condition] : tensor) value = Choose(condition, initial(symbol), value, context);
  const std::vector<Hit> hits = Hits(tensor, reader, place, passed);
  for (std::size_t k = hits.size(); k-- > 0 && budget_.left() > 0;) {
    Formula last = hits[k].hits;
    for (std::size_t lower = k + 1; lower < hits.size(); ++lower)
      last = last & !(hits[lower].hits & Before(hits[k].write->step, hits[lower].write->step));
    value = Choose(last, Written(hits[k], reader, passed), value, context);
  }
  return value;
}

// A place that a tensor lacks has contents of its own, so tensors of two sizes differ.
Value Contents::Read(const Tensor& tensor, std::size_t reader, const Place& place) {
  const Value value = LastWritten(tensor, reader, place, {});
  DefineForwards();
  if (!place) return value;
  Formula present = false;
  for (const auto& [symbol, condition] : tensor)
    present = present | (condition & elements_.HasPlace(symbol, *place));
  const Value absent = {vocabulary_.Intern(Vocabulary::Tag::kAbsent, 0, 0), place};
  return Choose(present, value, absent, vocabulary_.variables.context());
}

Value Contents::Seen(std::size_t step, std::size_t read, const Place& place) {
  return place ? Read(unrolling_.steps[step].reads[read].tensor, step, place) : SeenBy(step, read, place, {});
}

std::vector<Observation> Contents::Observe(const Unrolling& other, const Place& place) {
  const auto counts = [&](Obligation obligation) { return !vocabulary_.waived.contains(obligation); };
  std::vector<Observation> observations;
  for (const auto& [symbol, index] : unrolling_.step_of) {
    const Step& step = unrolling_.steps[index];
    if (!counts(Obligation::kRead) || step.kind != Step::Kind::kOperator || !other.step_of.contains(symbol))
      continue;
    for (std::size_t k = 0; k < step.reads.size(); ++k)
      observations.push_back({step.guard, Seen(index, k, place)});
  }
  const std::size_t end = unrolling_.steps.size();
  for (const Tensor& output : unrolling_.outputs) {
    if (counts(Obligation::kOutput)) observations.push_back({true, Read(output, end, place)});
  }
  for (const Symbol buffer : vocabulary_.state) {
    if (counts(Obligation::kState)) observations.push_back({true, Read({{buffer, true}}, end, place)});
  }
  return observations;
}

Formula Differ(const std::vector<Observation>& a, const std::vector<Observation>& b) {
  if (a.size() != b.size()) throw InternalError("the prover's two graphs do not make the same observations");
  std::vector<Formula> differences;
  differences.reserve(a.size());
  for (std::size_t k = 0; k < a.size(); ++k)
    differences.push_back(a[k].guard & Differ(a[k].value, b[k].value));
  return AnyOf(differences);
}

}  // namespace copyproof::prover
