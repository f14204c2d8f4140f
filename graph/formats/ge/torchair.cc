#include "graph/formats/ge/torchair.h"

#include <charconv>
#include <ranges>

#include <fmt/format.h>

#include "graph/formats/ge/field_reader.h"
#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"

namespace copyproof::formats {
namespace {

constexpr std::string_view kInputPrefix = "[i]";
constexpr std::string_view kOutputPrefix = "[o]";

BadInput NotTorchairs(std::size_t place) {
  return BadInput(
      "this looks like a TensorFlow graph, not torchair's .pbtxt. It does not say what aliases what. Use the "
      "ge_proto_*.txt that GE writes for it when DUMP_GE_GRAPH is set",
      place);
}

// An op's attributes and descriptors are all attributes here, in order. Each value is a string that holds
// the text form of GE's message.
void Translate(const ge_ir::PbtxtNode& node, ge_ir::OpDef& op, std::set<std::string>& unknown_names) {
  op.set_name(node.name());
  op.set_type(node.op());
  for (const std::string& input : node.input())
    op.add_input(input.starts_with('^') ? input.substr(1) + ":-1" : input);
  for (const ge_ir::Attr& attr : node.attr()) {
    protobuf::Message* message = nullptr;
    if (attr.key().starts_with(kInputPrefix)) {
      message = op.add_input_desc();
    } else if (attr.key().starts_with(kOutputPrefix)) {
      message = op.add_output_desc();
    } else {
      message = &AddAttr(*op.mutable_attr(), attr.key());
    }
    const std::unique_ptr<FieldReader> in = TextFieldReader(attr.value().s());
    try {
      in->Parse(in->all(), *message);
    } catch (const BadInput& bad) {
      throw BadInput(fmt::format("node '{}': attribute '{}': {}", node.name(), attr.key(), bad.what()));
    }
    if (unknown_names.size() < FieldReader::kMaxUnknownNames)
      unknown_names.insert(in->unknown_names().begin(), in->unknown_names().end());
  }
}

}  // namespace

// It reads "Tensor(dtype=torch.float16, shape=torch.Size([8, s0])". torchair sets `dtype` along with it.
std::optional<TensorType> TypeOfMeta(const ge_ir::TensorDescriptor& desc) {
  constexpr std::string_view kOpening = "shape=torch.Size([";
  const std::string_view meta = AttrOrEmpty(desc.attr(), marker::kTorchMeta).s();
  const std::size_t opening = meta.find(kOpening);
  const std::size_t closing = meta.find(']', opening);
  if (closing == std::string_view::npos) return std::nullopt;
  std::string_view sizes = Span{opening + kOpening.size(), closing}.in(meta);
  std::vector<std::int64_t> shape;
  int depth = 0;  // A symbolic size may have commas of its own, as in Max(1, s0).
  for (const auto piece : std::views::split(sizes, std::string_view(", "))) {
    const std::string_view size(piece.begin(), piece.end());
    std::int64_t number = -1;
    const bool whole = std::from_chars(size.begin(), size.end(), number).ptr == size.end();
    if (depth == 0) shape.push_back(whole ? number : -1);
    depth += static_cast<int>(std::ranges::count(size, '(') - std::ranges::count(size, ')'));
  }
  return TensorType{LiftType(desc).dtype, std::move(shape)};
}

bool IsPbtxt(std::string_view text) {
  const std::unique_ptr<FieldReader> in = TextFieldReader(text);
  const std::optional<Field> first = FirstTextField(text, "node");
  bool has_op = false;
  if (first && first->inside) {
    in->ForEach(*first->inside, *ge_ir::PbtxtNode::descriptor(),
                [&](const Field& field) { has_op = has_op || field.name == "op"; });
  }
  return has_op;
}

std::string GraphOfPbtxt(std::string_view text, std::set<std::string>& unknown_names) {
  const std::unique_ptr<FieldReader> in = TextFieldReader(text);
  SizeGuard guard;
  std::string bytes;
  ge_ir::PbtxtNode node;
  ge_ir::GraphDef graph;
  bool has_descriptors = false;
  in->ForEach(in->all(), *ge_ir::GraphDef::descriptor(), [&](const Field& field) {
    const std::size_t place = in->place(field.whole);
    if (field.name != "node" || !field.inside) throw NotTorchairs(place);
    guard.AddNode(place);
    in->Parse(*field.inside, node);
    if (!std::ranges::all_of(node.attr(), [](const ge_ir::Attr& attr) { return attr.value().has_s(); }))
      throw NotTorchairs(place);
    graph.Clear();
    try {
      Translate(node, *graph.add_op(), unknown_names);
    } catch (const BadInput& bad) {
      throw BadInput(bad.what(), place);
    }
    has_descriptors = has_descriptors || graph.op(0).output_desc_size() > 0;
    bytes += graph.SerializeAsString();
  });
  if (!has_descriptors) throw NotTorchairs(0);
  unknown_names.insert(in->unknown_names().begin(), in->unknown_names().end());
  return bytes;
}

}  // namespace copyproof::formats
