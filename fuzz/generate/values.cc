// Every tensor that is overwritten is a copy made for the purpose, so no value ever changes and nothing
// races. A tensor is a 4 by 4 matrix, or two of its rows. python/copyproof/values/ reads these graphs back.
#include "fuzz/generate/values.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/formats/notation.h"

namespace copyproof {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view kWhole = "int32[4, 4]";
constexpr std::string_view kHalf = "int32[2, 4]";
constexpr std::uint32_t kDeepest = 2;

enum class Kind : std::uint8_t { kPure, kView, kWriter, kSlice, kUpdate, kCall, kBranch, kLoop };

struct Odds {
  Kind kind;
  std::uint32_t most;
  std::optional<Feature> needs;
};

constexpr std::array<Odds, 8> kOdds = {{{Kind::kPure, 4, std::nullopt},
                                        {Kind::kView, 2, Feature::kViews},
                                        {Kind::kWriter, 8, Feature::kWriters},
                                        {Kind::kSlice, 3, Feature::kParts},
                                        {Kind::kUpdate, 4, Feature::kParts},
                                        {Kind::kCall, 3, Feature::kCalls},
                                        {Kind::kBranch, 3, Feature::kBranches},
                                        {Kind::kLoop, 3, Feature::kLoops}}};

struct Scope {
  std::uint32_t depth = 0;
  std::string text;
  Names wholes;
  Names halves;
  Names unused;
  Names steps;
};

class Writer {
 public:
  Writer(Choices& choices, const Profile& profile) : choices_(choices), profile_(profile) {
    for (const auto& [kind, most, needs] : kOdds) {
      const bool always = kind == Kind::kPure || kind == Kind::kWriter;
      const bool drawn = (!needs || profile.features.contains(*needs)) && (always || choices.Percent(60));
      weights_.push_back(drawn ? choices.Between(1, most) : 0);
    }
    repeats_ = 15 * choices.Between(1, 3);
  }

  std::string Program() {
    const std::uint32_t inputs = choices_.Between(1, profile_.max_inputs);
    Scope root = Open(0, 0, inputs);
    const Names data = root.wholes;
    Grow(root, choices_.Between(std::min(profile_.min_nodes, profile_.max_nodes), profile_.max_nodes));
    std::vector<std::pair<std::string, std::string>> assignments;
    std::vector<std::uint32_t> donated;
    const bool assigns = Has(Feature::kFinalAssigns) && choices_.Percent(50);
    for (std::uint32_t k = 0; k < inputs; ++k) {
      if (assigns && choices_.Percent(60)) {
        assignments.emplace_back(data[k], Copy(root, Results(root, 1).front()));
      } else if (Has(Feature::kDonations) && choices_.Percent(50)) {
        donated.push_back(k);
      }
    }
    const Names outputs = Copies(root, Results(root, choices_.Between(1, 3)));
    for (const auto& [input, value] : assignments)
      Add(root, fmt::format("Assign(inout {}, {}){}", input, value, After(root.steps)));
    const std::string option =
        donated.empty() ? "" : fmt::format("option {} \"{}\"\n", kDonateOption, fmt::join(donated, ","));
    return fmt::format("{}{}return {}\n", option, root.text, fmt::join(outputs, ", "));
  }

 private:
  bool Has(Feature feature) const { return profile_.features.contains(feature); }

  static std::string After(const Names& steps) {
    return steps.empty() ? "" : fmt::format(" after {}", fmt::join(steps, ", "));
  }

  std::string Add(Scope& scope, const std::string& statement, char initial = 'v') {
    std::string name = fmt::format("{}{}", initial, count_++);
    scope.text += fmt::format("{} = {}\n", name, statement);
    if (initial != 'x') scope.steps.push_back(name);
    return name;
  }

  static void Offer(Scope& scope, const std::string& value, bool half = false) {
    (half ? scope.halves : scope.wholes).push_back(value);
    if (!half) scope.unused.push_back(value);
  }

  Scope Open(std::uint32_t depth, std::uint32_t first, std::size_t parameters) {
    Scope scope = {.depth = depth};
    for (std::uint32_t k = 0; k < parameters; ++k)
      scope.wholes.push_back(Add(scope, fmt::format("Data({}) -> {}", first + k, kWhole), 'x'));
    return scope;
  }

  std::string Copy(Scope& scope, const std::string& value) {
    return Add(scope, fmt::format("TensorMove({})", value), 'm');
  }

  Names Copies(Scope& scope, Names values) {
    for (std::string& value : values) value = Copy(scope, value);
    return values;
  }

  // Leans to values that nothing has used, so that little of a program is dead.
  std::string Pick(Scope& scope, bool half, std::uint32_t fresh = 50) {
    if (half) return scope.halves.empty() ? Slice(scope) : choices_.Pick(scope.halves);
    const bool unused = !scope.unused.empty() && choices_.Percent(fresh);
    std::string value = choices_.Pick(unused ? scope.unused : scope.wholes);
    std::erase(scope.unused, value);
    return value;
  }

  Names PickSeveral(Scope& scope, std::size_t count, bool half = false, std::uint32_t fresh = 50) {
    Names values;
    while (values.size() < count) {
      const bool again = !values.empty() && choices_.Percent(repeats_);
      values.push_back(again ? choices_.Pick(values) : Pick(scope, half, fresh));
    }
    return values;
  }

  Names Results(Scope& scope, std::size_t count) { return PickSeveral(scope, count, false, 85); }

  std::string Rows(const std::string& whole) {
    return fmt::format("Slice({}) at {} strides [4, 1] -> {}", whole, 4 * choices_.Below(3), kHalf);
  }

  std::string Slice(Scope& scope) {
    std::string half = Add(scope, Rows(Pick(scope, false)));
    Offer(scope, half, true);
    return half;
  }

  void AddOperator(Scope& scope, bool writes) {
    struct Operator {
      const char* type;
      std::size_t operands;
      bool takes_halves;
    };
    constexpr std::array<Operator, 3> kPure = {{{"Neg", 1, true}, {"Add", 2, true}, {"Transpose", 1, false}}};
    constexpr std::array<Operator, 3> kWriters = {
        {{"Add", 2, true}, {"AddRolled", 2, false}, {"AddProduct", 3, false}}};
    const Operator chosen = choices_.Pick(writes ? kWriters : kPure);
    const bool half = chosen.takes_halves && !scope.halves.empty() && choices_.Percent(40);
    Names operands = PickSeveral(scope, chosen.operands, half);
    if (writes) operands.front() = "inout " + Copy(scope, operands.front());
    const std::string call = fmt::format("{}({})", chosen.type, fmt::join(operands, ", "));
    Offer(scope, Add(scope, fmt::format("{} -> {}", call, half ? kHalf : kWhole)), half);
  }

  void AddView(Scope& scope, const std::string& value, const Names& after = {}) {
    Offer(scope, Add(scope, fmt::format("Reshape({}){} -> {}", value, After(after), kWhole)));
  }

  void AddUpdate(Scope& scope) {
    const std::string rows = Pick(scope, true);
    const std::string whole = Copy(scope, Pick(scope, false));
    const std::string part = Add(scope, Rows(whole));
    AddView(scope, whole, {Add(scope, fmt::format("Assign(inout {}, {})", part, rows))});
  }

  // A call is over when its return is, so that waits for what is dead too.
  std::string Body(const Scope& outer, std::uint32_t first, std::size_t parameters, std::size_t results,
                   std::uint32_t statements) {
    Scope scope = Open(outer.depth + 1, first, parameters);
    Grow(scope, statements);
    const Names returned = Results(scope, results);
    return fmt::format("{{\n{}return {}{}\n}}", scope.text, fmt::join(returned, ", "), After(scope.steps));
  }

  void AddWrapper(Scope& scope, Kind kind, std::uint32_t statements) {
    Names operands = PickSeveral(scope, choices_.Between(1, 3));
    const std::size_t parameters = operands.size();
    const std::size_t results = kind == Kind::kLoop ? parameters : choices_.Between(1, 3);
    std::string statement;
    if (kind == Kind::kCall) {
      statement = fmt::format("PartitionedCall({}) ", fmt::join(operands, ", "));
    } else if (kind == Kind::kLoop) {
      operands = Copies(scope, operands);
      Scope test;
      const std::string choice = Add(test, "Choice()", 'c');
      statement = fmt::format("While({}) {{\n{}return {}\n}} ", fmt::join(operands, ", "), test.text, choice);
    } else {
      const std::uint32_t share = choices_.Between(0, statements);
      statement = fmt::format("If({}, {}) ", Add(scope, "Choice()", 'c'), fmt::join(operands, ", "));
      statement += Body(scope, 1, parameters, results, share) + " ";
      statements -= share;
    }
    statement += Body(scope, kind == Kind::kBranch ? 1 : 0, parameters, results, statements);
    const std::string name = Add(scope, statement);
    for (std::size_t k = 0; k < results; ++k) Offer(scope, fmt::format("{}:{}", name, k));
  }

  void Grow(Scope& scope, std::uint32_t statements) {
    const bool may_nest = scope.depth < std::min(profile_.max_depth, kDeepest);
    const auto weights =
        std::span(weights_).first(may_nest ? kOdds.size() : static_cast<std::size_t>(Kind::kCall));
    while (statements-- > 0) {
      const Kind kind = kOdds.at(choices_.Weighted(weights)).kind;
      if (kind == Kind::kPure || kind == Kind::kWriter) {
        AddOperator(scope, kind == Kind::kWriter);
      } else if (kind == Kind::kView) {
        AddView(scope, Pick(scope, false));
      } else if (kind == Kind::kSlice) {
        Slice(scope);
      } else if (kind == Kind::kUpdate) {
        AddUpdate(scope);
      } else {
        const std::uint32_t inner = choices_.Between(0, std::min(statements, 4U));
        statements -= inner;
        AddWrapper(scope, kind, inner);
      }
    }
  }

  Choices& choices_;
  const Profile& profile_;
  std::vector<std::uint32_t> weights_;  // In the order of `kOdds`.
  std::uint32_t repeats_ = 0;           // The chance, in percent, that a list names a tensor again.
  std::uint32_t count_ = 0;
};

}  // namespace

Profile ValuesProfile() {
  return {.min_nodes = 2,
          .max_nodes = 10,
          .features = {Feature::kViews, Feature::kWriters, Feature::kParts, Feature::kCalls,
                       Feature::kBranches, Feature::kLoops, Feature::kFinalAssigns, Feature::kDonations},
          .values = true};
}

Graph GenerateValues(Choices& choices, const Profile& profile) {
  Expected<Graph> graph = ParseNotation(Writer(choices, profile).Program());
  if (!graph) throw InternalError("the generator made an invalid graph: " + graph.error().message);
  return *std::move(graph);
}

}  // namespace copyproof
