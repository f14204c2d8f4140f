// Refinement says: for all schedules of the second graph there is one of the first. Z3 is asked for a
// schedule of the second graph that none of a growing list of answers matches, where an answer is a schedule
// of the first graph as a function of the second's. If there is none, each schedule is matched, and
// refinement holds. If there is one, a second query looks for any match at all: no match is a counterexample,
// and a match is a new answer. Each round rules out at least the schedule that it began with, and there are
// finitely many.
//
// With parts, a match must hold at every place of every tensor. Each answer fails, if at all, at a place of
// its own that Z3 chooses. The second query looks only at the places chosen so far: no match even there is a
// counterexample, and a match that is wrong elsewhere is caught as an answer in the next round.
#include "verifier/prover/exact/bounded.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "verifier/prover/exact/contents.h"
#include "verifier/prover/exact/new_aliases.h"
#include "verifier/prover/exact/schedule.h"

namespace copyproof::prover {
namespace {

class FailureSearch {
 public:
  FailureSearch(Engine& engine, UnrolledPair& pair, Budget& budget)
      : engine_(engine),
        pair_(pair),
        budget_(budget),
        scope_(engine.solver),
        schedule_(pair.after, pair.vocabulary.variables, engine.solver),
        elements_(engine, pair.vocabulary, budget),
        contents_(pair.after, schedule_.order(), pair.vocabulary, elements_, engine.solver, budget) {
    engine.solver.Assert(pair.vocabulary.offsets_fit);
  }

  // Contents come first, as a wrong read tells the user more than the alias behind it does.
  Search Run() {
    Search contents = FindWrongContents();
    if (contents.answer == Answer::kSat) return contents;
    Search aliases = FindNewAlias();
    return aliases.answer == Answer::kUnsat ? contents : aliases;
  }

 private:
  // What the second graph shows at one place.
  struct Probe {
    Place place;
    std::vector<Observation> observed;
  };

  Search FindNewAlias() {
    const Solver::Scope scope(engine_.solver);
    Budget own(engine_.settings.budget);  // An easy question, worth asking even when the hard one used all.
    Elements elements(engine_, pair_.vocabulary, own);
    std::vector<Formula> failures;
    if (!pair_.vocabulary.waived.contains(Obligation::kOutputAlias))
      failures.push_back(BreaksOutputAlias(pair_.before, pair_.after, pair_.vocabulary, elements));
    if (!pair_.vocabulary.waived.contains(Obligation::kOverlap))
      failures.push_back(BreaksOverlap(pair_.before, pair_.after, elements));
    engine_.solver.Assert(AnyOf(failures));
    const Answer answer = engine_.solver.Check(own);
    return {answer, answer == Answer::kSat ? ToExecution(engine_.solver.model()) : Execution()};
  }

  Search FindWrongContents() {
    const Solver::Scope scope(engine_.solver);
    RuleOut(Anchoring::InLockStep(pair_.before, pair_.after, Anchoring::Drift::kLate));
    Answer answer = engine_.solver.Check(budget_);
    if (answer != Answer::kSat) return {answer};

    const Solver::Scope matcher_scope(engine_.matcher);
    const FreeSchedule match(pair_.before, pair_.vocabulary.variables, engine_.matcher);
    Contents matched(pair_.before, match.order(), pair_.vocabulary, elements_, engine_.matcher, budget_);
    for (; answer == Answer::kSat; answer = engine_.solver.Check(budget_)) {
      const z3::model model = engine_.solver.model();
      const Answer found = FindMatch(model, match, matched);
      if (found == Answer::kUnsat) return {Answer::kSat, ToExecution(model)};
      if (found == Answer::kOutOfBudget) return {found};
    }
    return {answer};
  }

  void RuleOut(const Anchoring& answer) {
    const RunsBefore order = answer.Following(schedule_);
    if (probes_.empty() || pair_.vocabulary.has_parts()) {
      const Place place = AnyPlace(pair_.vocabulary);
      probes_.push_back({place, contents_.Observe(pair_.before, place)});
    }
    Contents contents(pair_.before, order, pair_.vocabulary, elements_, engine_.solver, budget_);
    engine_.solver.Assert(
        BreaksAnEdge(pair_.before, order) |
        Differ(probes_.back().observed, contents.Observe(pair_.after, probes_.back().place)));
    budget_.Spend(pair_.before.steps.size() * kUnitsPerEncodedStep);
  }

  Formula Agrees(const z3::model& model, Contents& matched) const {
    std::vector<Formula> differences;
    for (const auto& [place, observed] : probes_) {
      const std::vector<Observation> seen =
          matched.Observe(pair_.after, place ? Place(model.eval(*place, true)) : place);
      for (std::size_t k = 0; k < seen.size(); ++k) {
        if (observed[k].guard.Holds(model))
          differences.push_back(Differ(seen[k].value, Evaluate(observed[k].value, model)));
      }
    }
    return !AnyOf(differences);
  }

  // Prefers a match that moves few steps, as such an answer covers many other schedules too.
  Answer FindMatch(const z3::model& model, const FreeSchedule& match, Contents& matched) {
    Solver& matcher = engine_.matcher;
    const Formula agrees = Agrees(model, matched);  // Outside the scope, as `matched` keeps what it defines.
    const Solver::Scope scope(matcher);
    matcher.Assert(agrees);
    for (const Unrolling::Offset& offset : pair_.after.offsets)
      matcher.Assert(Formula(offset.value == model.eval(offset.value, true)));
    for (const Unrolling::Decision& decision : pair_.after.decisions) {
      matcher.Assert(decision.alternatives[Chosen(decision, model)]);
    }
    Answer answer = matcher.Check(budget_);
    if (answer != Answer::kSat) return answer;

    std::vector<std::size_t> unmoved;
    for (const std::size_t step : schedule_.Sorted(model)) {
      const auto twin = pair_.before.step_of.find(pair_.after.steps[step].symbol);
      if (twin != pair_.before.step_of.end()) unmoved.push_back(twin->second);
    }
    std::vector<Expr> in_place;
    for (const std::size_t step : unmoved) {
      const auto position = static_cast<std::int64_t>(in_place.size() * (pair_.before.steps.size() + 1));
      in_place.push_back(pair_.vocabulary.variables.NewBoolean());
      matcher.Assert(
          Formula(z3::implies(in_place.back(), match.position(step) == matcher.context().int_val(position))));
    }
    while ((answer = matcher.Check(budget_, in_place)) == Answer::kUnsat) {
      for (const z3::expr& culprit : matcher.core()) {
        const auto at =
            std::ranges::find_if(in_place, [&](const z3::expr& each) { return z3::eq(each, culprit); });
        unmoved.erase(unmoved.begin() + (at - in_place.begin()));
        in_place.erase(at);
      }
    }
    if (answer == Answer::kSat) Learn(match.Sorted(matcher.model()), unmoved);
    return answer;
  }

  // Learns the match both as it stands, and with its unmoved steps following the second graph's schedule.
  void Learn(const std::vector<std::size_t>& match, std::vector<std::size_t> unmoved) {
    Anchoring answer = {.anchors = std::vector<std::vector<std::size_t>>(match.size()),
                        .tie_breaks = std::vector<std::size_t>(match.size())};
    for (std::size_t place = 0; place < match.size(); ++place) answer.tie_breaks[match[place]] = place;
    RuleOut(answer);
    std::vector<std::size_t> next_unmoved;
    for (auto step = match.rbegin(); step != match.rend(); ++step) {
      if (!unmoved.empty() && unmoved.back() == *step) {
        next_unmoved = {pair_.after.step_of.at(pair_.before.steps[*step].symbol)};
        unmoved.pop_back();
      }
      answer.anchors[*step] = next_unmoved;
    }
    RuleOut(answer);
  }

  static std::uint32_t Chosen(const Unrolling::Decision& decision, const z3::model& model) {
    const auto& all = decision.alternatives;
    return std::ranges::find_if(all, [&](const Formula& each) { return each.Holds(model); }) - all.begin();
  }

  Execution ToExecution(const z3::model& model) const {
    Execution execution;
    for (const Unrolling::Decision& decision : pair_.after.decisions) {
      if (decision.guard.Holds(model))
        execution.path.push_back({decision.wrapper, decision.trips, Chosen(decision, model)});
    }
    for (const std::size_t index : schedule_.Sorted(model)) {
      const Step& step = pair_.after.steps[index];
      if (step.kind != Step::Kind::kMarker && step.guard.Holds(model)) {
        execution.schedule.push_back({step.node, step.phase, step.trips});
      }
    }
    for (const Unrolling::Offset& offset : pair_.after.offsets) {
      if (offset.guard.Holds(model))
        execution.offsets.push_back(
            {offset.view, offset.trips, model.eval(offset.value, true).get_numeral_int64()});
    }
    for (const Probe& probe : probes_) {
      std::int64_t place =
          0;  // Past 64 bits, only a tensor of unknown size has it, and all its places fare alike.
      if (probe.place && !model.eval(*probe.place, true).is_numeral_i64(place)) place = 0;
      if (place >= 0 && std::ranges::count(execution.places, place) == 0) execution.places.push_back(place);
    }
    if (execution.places.empty()) execution.places = {0};
    return execution;
  }

  // Building a formula takes time that Z3 does not count.
  static constexpr std::uint64_t kUnitsPerEncodedStep = 100;

  Engine& engine_;
  UnrolledPair& pair_;
  Budget& budget_;
  Solver::Scope scope_;
  FreeSchedule schedule_;
  Elements elements_;
  Contents contents_;
  std::vector<Probe> probes_;
};

// The first graph's things keep their ids, and so do their twins. The second's others come after them.
std::pair<std::vector<std::uint32_t>, std::vector<std::uint32_t>> NumberAlike(
    std::size_t count, std::vector<std::uint32_t> twins) {
  std::vector<std::uint32_t> own(count);
  std::iota(own.begin(), own.end(), 0);
  for (std::uint32_t id = 0; id < twins.size(); ++id) {
    if (twins[id] == kNone) twins[id] = count + id;
  }
  return {std::move(own), std::move(twins)};
}

}  // namespace

NodeId FindUnknownPart(const Graph& graph) {
  for (const NodeId id : graph.Nodes()) {
    if (graph.node(id).part && !WindowOf(graph, id)) return id;
  }
  return kNone;
}

std::unique_ptr<UnrolledPair> UnrolledPair::Make(Engine& engine, const Graph& before, const Graph& after,
                                                 const Matching& matching, std::uint32_t most_trips,
                                                 Budget& budget) {
  const auto [old_nodes, new_nodes] = NumberAlike(before.node_limit(), matching.in_before);
  const auto [old_lasting, new_lasting] =
      NumberAlike(before.lasting_buffers().size(), matching.lasting_in_before);
  const SharedIds old_ids = {old_nodes, old_lasting};
  const SharedIds new_ids = {new_nodes, new_lasting};
  // The order among n steps takes n * n bits, and is charged as that many units.
  const auto most_steps = static_cast<std::size_t>(std::sqrt(static_cast<double>(budget.left())));
  auto pair = std::make_unique<UnrolledPair>(UnrolledPair{Vocabulary(engine.context)});
  pair->vocabulary.waived = engine.settings.waived;
  auto old_steps = Unroll(before, old_ids, most_trips, most_steps, pair->vocabulary);
  auto new_steps =
      old_steps ? Unroll(after, new_ids, most_trips, most_steps, pair->vocabulary) : std::nullopt;
  if (!new_steps) return nullptr;
  budget.Spend(old_steps->steps.size() * new_steps->steps.size() / 2);
  pair->before = *std::move(old_steps);
  pair->after = *std::move(new_steps);
  return pair;
}

Search FindFailure(Engine& engine, UnrolledPair& pair, Budget& budget) {
  return FailureSearch(engine, pair, budget).Run();
}

}  // namespace copyproof::prover
