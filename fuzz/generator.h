// Random valid graphs that reach every row of the memory model.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "fuzz/choices.h"
#include "graph/graph.h"

namespace copyproof {

// Inputs, plain operators, TensorMoves and outputs are always there.
enum class Feature : std::uint8_t {
  kViews,
  kOtherCopies,  // Identity, IdentityN and the like.
  kWriters,      // A result that is an operand's buffer, by a shared port name.
  kReuse,        // The same, by `reuse_input`.
  kClobbers,
  kFinalAssigns,  // `Assign(inout input, value)`, one after another, once all else has run.
  kSeveralResults,
  kVariables,
  kConstants,
  kStores,
  kControlEdges,  // And NoOps. Without it, there are only the edges that prevent races.
  kPairs,
  kDonations,
  kCalls,
  kBranches,
  kLoops,
  kLayout,  // The attributes that layout conflicts arise from.
  kProtected,
  kShapes,
  kOddities,     // Unconnected operands, two Data for one operand, a missing NetOutput, and so on.
  kBeyondModel,  // Slices of one buffer, Switch and Merge, overlapping pairs.
  // A seed keeps its graphs, so these and all later ones are off by default.
  kWrites,             // An operand that is overwritten and is no result.
  kTableWriters,       // Operators that write with no marker.
  kConverts,           // Copies that convert.
  kUnexplainedWrites,  // Signs of a write that nothing explains. They are beyond the model.
  kParts,              // Views with an offset and strides.
  kRunTimeOffsets,     // Views with `at ?`, among others.
  kWriteBacks,         // Copy, update in place and write back, and near misses of that.
  kRebindingLoops,
};

// By the names that the command line uses.
const std::map<std::string, Feature>& FeaturesByName();
// The default: those before `kBeyondModel`.
std::set<Feature> FeaturesOfTheModel();

struct Profile {
  // The nodes of a graph, at any depth, not counting Data and NetOutput.
  std::uint32_t min_nodes = 3;
  std::uint32_t max_nodes = 12;
  std::uint32_t max_depth = 5;  // Of wrappers within wrappers.
  std::uint32_t max_inputs = 3;
  // What a graph may hold. Each graph draws its own subset and its own weights, since a feature that is
  // always on hides the faults that need it off.
  std::set<Feature> features = FeaturesOfTheModel();
  bool racy = false;    // Leave some conflicting accesses unordered.
  bool values = false;  // See `ValuesProfile`.
};

// Programs with value semantics: each operand that is overwritten is copied first (docs/fuzzing.md).
Profile ValuesProfile();

// The default profile with every feature that is within the model, or with those beyond it as well.
Profile FullProfile(bool beyond_model = false);

// Keeping a graph free of races takes memory quadratic in its size.
inline constexpr std::uint32_t kMaxGeneratedNodes = 20000;

// A finished graph. The same choices give the same graph on every machine.
Graph Generate(Choices& choices, const Profile& profile = {});

// Graph number `index` of the run with this seed.
Graph Generate(std::uint64_t seed, std::uint64_t index, const Profile& profile = {});

}  // namespace copyproof
