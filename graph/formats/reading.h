// What all readers share.
#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "graph/formats/io.h"

namespace copyproof::formats {

// A stretch of a file's content.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view in(std::string_view text) const { return text.substr(begin, end - begin); }
};

// Thrown inside the readers, and turned into an `Error` before it leaves them.
class BadInput : public std::runtime_error {
 public:
  static constexpr std::size_t kNowhere = std::string_view::npos;

  explicit BadInput(const std::string& cause, std::size_t offset = kNowhere)
      : std::runtime_error(cause), offset_(offset) {}
  // "name:line: cause", or as much of that as is known. `text` is what the offset counts in.
  Error Located(std::string_view name, std::string_view text) const;

 private:
  std::size_t offset_;
};

// Refuses a graph that has outgrown the limits on nodes and ports.
class SizeGuard {
 public:
  void AddNode(std::size_t offset);
  void AddPorts(std::size_t count, std::size_t offset);
  static void CheckDepth(std::size_t depth, std::size_t offset);

 private:
  std::size_t nodes_ = 0;
  std::size_t ports_ = 0;
};

// With plain spaces in the values that the memory model reads.
Options WithPlainValues(Options options);

// Applies the settings and finishes the graph. `offset_of` gives a node's place, or the options' for kNone.
void FinishReading(Graph& graph, Options file_options, const ReadSettings& settings,
                   const std::function<std::size_t(NodeId)>& offset_of);

// Of the type as it is spelled: unlike `ConstructOf`, it does not look into a FrameworkOp.
Construct ConstructOfType(std::string_view type);
inline bool IsDataType(std::string_view type) { return IsData(ConstructOfType(type)); }
constexpr bool IsSource(Construct construct) {
  return IsData(construct) || construct == Construct::kVariable || construct == Construct::kConstant;
}

}  // namespace copyproof::formats
