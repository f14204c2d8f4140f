// Adds random nodes to a draft, for the generator and the mutator.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/choices.h"
#include "fuzz/generate/draft.h"
#include "fuzz/generator.h"

namespace copyproof {

// How much of each feature one graph has.
class Mix {
 public:
  Mix(const Profile& profile, Choices& choices);
  std::uint32_t weight(Feature feature) const;  // From 0 to 3.
  bool has(Feature feature) const { return weight(feature) > 0; }
  // True about `percent` times in a hundred for each unit of the feature's weight.
  bool Draw(Feature feature, std::uint32_t percent) const {
    return has(feature) && choices_.Percent(percent * weight(feature));
  }

 private:
  Choices& choices_;
  std::map<Feature, std::uint32_t> weights_;
};

// Gives the node one of the attributes that layout rules consult.
void AddLayoutAttribute(Node& node, Choices& choices);
TensorType ArbitraryType(Choices& choices);

class Grower {
 public:
  // New nodes go into `body`, which must have a tensor already, and read what is there.
  Grower(Draft& draft, BodyId body, Choices& choices, const Mix& mix);

  // The views with `at` that it adds are only some part, until `WithFittingParts` has seen them.
  void Grow(std::uint32_t nodes, std::uint32_t max_depth);
  // Each prefers a tensor that nothing reads yet.
  std::vector<Port> PickResults(std::uint32_t count);
  // The nodes that nothing follows.
  std::vector<NodeId> Sinks() const;

 private:
  struct Frame {
    BodyId body = kRoot;
    std::uint32_t quota = 0;      // How many more nodes it may get.
    std::uint32_t to_follow = 0;  // How many more bodies its wrapper gets.
    std::vector<Port> tensors;
    std::vector<Port> near_copies;  // Those that are a copy's source or destination.
    std::vector<NodeId> nodes;
  };

  Port PickOperand();
  std::vector<Port> PickOperands(std::uint32_t count);
  NodeId Add(std::string_view prefix, std::string type, std::vector<Port> sources, std::uint32_t results = 1);
  void Offer(NodeId id);
  void NoteUse(NodeId id);
  void Decorate(NodeId id);
  void MaybeStore(NodeId id);

  void AddAny(bool may_nest);
  void AddTensorMove();
  void AddOperator();
  void AddView();
  void AddOtherCopy();
  void AddInPlace(AliasMarker marker);
  void AddClobber();
  void AddWrites();
  void AddTableWriter();
  void AddUnexplainedWrite();
  Port AddPart(Port whole);
  NodeId AddWriteBack(Port destination, Port source);
  bool Afford(std::uint32_t nodes);
  void AddUpdate();
  void AddVariable();
  void AddBeyondModel();
  void AddWrapper(Feature kind);
  void OpenBody(NodeId wrapper, std::uint32_t to_follow);
  void CloseBody();
  bool IsLoop(NodeId wrapper) const;

  Draft& draft_;
  Choices& choices_;
  const Mix& mix_;
  std::vector<Frame> frames_;
  std::vector<std::string> storage_;  // The names that a result can be stored into.
  std::vector<bool> followed_;        // By item.
  std::uint32_t remaining_ = 0;
  bool deep_ = false;
  bool has_move_ = false;
};

}  // namespace copyproof
