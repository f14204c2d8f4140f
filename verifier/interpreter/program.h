// One path through a graph, written out as steps on concrete buffers. Only the schedule is left open.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "graph/element_list.h"
#include "verifier/interpreter/dag.h"
#include "verifier/interpreter/vocabulary.h"

namespace copyproof::interpreter {

using StepId = std::uint32_t;
using ObservationId = std::uint32_t;

struct Read {
  BufferId buffer = kNone;
  ObservationId observation = kNone;
};

// Writes `contents`, or else what buffer `from` held when the step began.
struct Write {
  BufferId buffer = kNone;
  FactId contents = kNone;
  BufferId from = kNone;
};

// A behaviour that the first graph lacks breaks the first of these that cannot be matched along with those
// before it: a wrong output after a wrong read is no news.
inline constexpr std::array kObservedObligations = {Obligation::kRead, Obligation::kOutput,
                                                    Obligation::kState};

struct Observation {
  Obligation obligation = Obligation::kRead;
  FactId place = kNone;
  BufferId buffer = kNone;
  StepId step = kNone;  // kNone: when everything has run.
};

// Two ports with one buffer, of the kind that `output-alias` or `overlap` forbids to be new.
struct Sharing {
  Obligation obligation = Obligation::kOverlap;
  Instance at;
  std::uint32_t port = 0;
  std::uint32_t other_port = 0;
  BufferId lasting = kNone;  // In place of `other_port`, for an output that is a lasting buffer.
  BufferId shared = kNone;   // For the story of an overlap. Sharing another buffer there is nothing new.

  auto key() const { return std::tie(obligation, at, port, other_port, lasting); }
  bool operator==(const Sharing& other) const { return key() == other.key(); }
  auto operator<=>(const Sharing& other) const { return key() <=> other.key(); }
};

// The branch that a wrapper takes, the trips that it makes, or how far a view's offset is above its lowest.
struct Decision {
  Instance wrapper;
  bool loop = false;
  std::uint64_t branches = 0;
  std::uint64_t value = 0;
  std::optional<std::int64_t> lowest_offset;  // For a view.
};

// A tensor that is not all of its buffer. It has a `BufferId` of its own until `OnElements` takes it apart.
struct PartOfBuffer {
  BufferId buffer;
  ElementList list;
  ElementList::Strided of_operand;
};

struct Program {
  // By step. The numbering is one valid schedule.
  std::vector<Instance> steps;
  Dag predecessors;
  Lists<Read> reads;
  Lists<Write> writes;

  std::vector<FactId> initial;  // By buffer. kNone if it is written before it is read.
  // Reads, outputs, then state. Both graphs' programs for one path list the same places in the same order.
  std::vector<Observation> observations;
  std::vector<Sharing> sharings;  // Sorted.
  std::vector<Decision> path;
  std::map<BufferId, PartOfBuffer> parts;
  std::map<BufferId, std::int64_t>
      sizes;             // Of whole buffers, where a graph has parts. Any other has every place.
  bool tangled = false;  // Some part is unknown or too tangled, so the program may be untrue.

  BufferId BufferOf(BufferId tensor) const {
    const auto part = parts.find(tensor);
    return part == parts.end() ? tensor : part->second.buffer;
  }
  std::optional<std::int64_t> SizeOf(BufferId tensor) const {
    if (const auto part = parts.find(tensor); part != parts.end()) return part->second.list.size();
    const auto size = sizes.find(tensor);
    return size == sizes.end() ? std::nullopt : std::optional(size->second);
  }
  std::uint32_t size() const { return static_cast<std::uint32_t>(steps.size()); }
  // How many observations belong to `last` and the obligations before it.
  std::size_t ObservationsThrough(Obligation last) const {
    return std::ranges::upper_bound(observations, last, {}, &Observation::obligation) - observations.begin();
  }
  bool TouchesMemory(StepId step) const { return !reads[step].empty() || !writes[step].empty(); }
};

// Gives a decision its value. It is asked in the order of `Program::path`.
using Chooser = std::function<std::uint64_t(const Decision&)>;

// Adds the operands whose buffer `port` is on some path.
void AddUpstream(const Graph& graph, Port port, std::vector<Use>& uses);

// What all paths through one graph have in common.
class ProgramBuilder {
 public:
  ProgramBuilder(Vocabulary& vocabulary, Side side);

  Program Unroll(const Chooser& choose) const;
  // Takes the decisions of `path`, which may be the other graph's. Throws InternalError if one is missing.
  Program Follow(std::vector<Decision> path) const;

 private:
  class Unroller;

  void PlaceResults();

  Vocabulary& vocabulary_;
  Side side_;
  const Graph& graph_;
  std::vector<std::vector<NodeId>> order_;  // By body, each node after its predecessors.
  std::vector<BufferId> placement_;         // By port number: the paired input that a result is placed in.
};

}  // namespace copyproof::interpreter
