#include "verifier/prover/exact/contents.h"

#include <algorithm>
#include <utility>

namespace copyproof::prover {
namespace {

// A read among n racing writes makes n * n terms, which take time and memory that Z3 does not count.
constexpr std::uint64_t kUnitsPerRacingPair = 16;

// Contents are only ever compared, so integers cost no arithmetic.
z3::expr Term(const Value& value, z3::context& context) {
  const auto* symbol = std::get_if<Symbol>(&value);
  return symbol != nullptr ? context.int_val(*symbol) : z3::expr(std::get<Expr>(value));
}

Value Choose(const Formula& condition, const Value& then, const Value& otherwise, z3::context& context) {
  if (condition.is_true() || Differ(then, otherwise).is_false()) return then;
  if (condition.is_false()) return otherwise;
  return Expr(z3::ite(condition.Term(context), Term(then, context), Term(otherwise, context)));
}

}  // namespace

Formula Differ(const Value& a, const Value& b) {
  const auto* term = std::get_if<Expr>(std::holds_alternative<Expr>(a) ? &a : &b);
  if (term == nullptr) return std::get<Symbol>(a) != std::get<Symbol>(b);
  const z3::expr left = Term(a, term->ctx());
  const z3::expr right = Term(b, term->ctx());
  return z3::eq(left, right) ? Formula(false) : Formula(left != right);
}

Symbol Evaluate(const Value& value, const z3::model& model) {
  const auto* symbol = std::get_if<Symbol>(&value);
  return symbol != nullptr ? *symbol : model.eval(std::get<Expr>(value), true).get_numeral_uint();
}

Contents::Contents(const Unrolling& unrolling, RunsBefore order, Vocabulary& vocabulary, Solver& solver,
                   Budget& budget, const StandIns& stand_ins)
    : unrolling_(unrolling), order_(std::move(order)), vocabulary_(vocabulary), budget_(budget) {
  for (std::size_t step = 0; step < unrolling.steps.size(); ++step) AddWrites(step, stand_ins);
  for (std::size_t step = 0; step < unrolling.steps.size(); ++step) {
    std::vector<Value> seen;
    for (const Step::Port& read : unrolling.steps[step].reads) seen.push_back(Read(read.buffer, step));
    seen_.push_back(std::move(seen));
  }
  if (budget.left() == 0) return;
  // In any one schedule a read depends only on earlier ones, so these equations have exactly one solution.
  for (const auto& [read, variable] : forward_references_)
    solver.Assert(!Differ(variable, Seen(read.first, read.second)));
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
      winning.push_back({index, k, !SameBuffer(step.reads[k].buffer, step.writes[k].buffer), std::nullopt});
      continue;
    }
    losing.push_back({index, k, stand_in->renames & !stand_in->moves, stand_in->contents});
    winning.push_back({index, k, stand_in->moves, stand_in->contents});
  }
  losing.insert(losing.end(), winning.begin(), winning.end());
  for (Write& write : losing) {
    if (write.happens.is_false()) continue;
    for (const auto& [symbol, condition] : step.writes[write.index].buffer)
      writes_to_[symbol].push_back(writes_.size());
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

Value Contents::Written(const Write& write) {
  if (write.contents) return *write.contents;
  if (write.step < seen_.size()) return Seen(write.step, write.index);
  const std::pair read(write.step, write.index);
  if (!forward_references_.contains(read))
    forward_references_.emplace(read, vocabulary_.variables.NewInteger());
  return forward_references_.at(read);
}

// Tries the writes from the highest down. The last one in the schedule is the first of those that hits and
// has no lower one hitting after it: a higher one that hits has that very write after it.
Value Contents::Read(const Buffer& buffer, std::size_t reader) {
  if (budget_.left() == 0) return buffer.begin()->first;
  z3::context& context = vocabulary_.variables.context();
  std::vector<std::size_t> candidates;
  for (const auto& [symbol, condition] : buffer) {
    const std::vector<std::size_t>& writes = writes_to_[symbol];
    candidates.insert(candidates.end(), writes.begin(), writes.end());
  }
  std::ranges::sort(candidates, std::greater());
  candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());

  const Formula reader_runs =
      reader < unrolling_.steps.size() ? unrolling_.steps[reader].guard : Formula(true);
  std::vector<std::pair<const Write*, Formula>> hits;
  StepSet overwritten;
  for (const std::size_t candidate : candidates) {
    const Write& write = writes_[candidate];
    if (overwritten.contains(write.step)) continue;
    const Step& step = unrolling_.steps[write.step];
    // What a read sees matters only where it runs.
    const Formula runs = step.guard.SameAs(reader_runs) ? Formula(true) : step.guard;
    const Formula hit = Before(write.step, reader) & runs & write.happens &
                        SameBuffer(buffer, step.writes[write.index].buffer);
    if (hit.is_true()) overwritten.InsertAll(step.earlier);
    if (!hit.is_false()) hits.emplace_back(&write, hit);
  }

  Value value = buffer.begin()->first;
  for (const auto& [symbol, condition] : buffer) value = Choose(condition, symbol, value, context);
  for (std::size_t k = hits.size(); k-- > 0 && budget_.left() > 0;) {
    Formula last = hits[k].second;
    for (std::size_t lower = k + 1; lower < hits.size(); ++lower) {
      last = last & !(hits[lower].second & Before(hits[k].first->step, hits[lower].first->step));
    }
    value = Choose(last, Written(*hits[k].first), value, context);
  }
  return value;
}

std::vector<Observation> Observe(const Unrolling& unrolling, Contents& contents,
                                 const Vocabulary& vocabulary) {
  std::vector<Observation> observations;
  for (const auto& [symbol, index] : unrolling.step_of) {
    const Step& step = unrolling.steps[index];
    if (step.kind != Step::Kind::kOperator) continue;
    for (std::size_t k = 0; k < step.reads.size(); ++k)
      observations.push_back({step.guard, contents.Seen(index, k)});
  }
  for (const Buffer& output : unrolling.outputs) observations.push_back({true, contents.Final(output)});
  for (const Symbol buffer : vocabulary.state)
    observations.push_back({true, contents.Final({{buffer, true}})});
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
