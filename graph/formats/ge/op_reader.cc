#include "graph/formats/ge/op_reader.h"

#include <algorithm>

#include <fmt/format.h>

#include "graph/formats/ge/markers.h"
#include "graph/formats/ge/op.h"

namespace copyproof::formats {
namespace {

using ge_ir::OpDef;

// GE keeps `_meta`, and sets `has_out_attr` in every descriptor that it writes.
bool IsTorchairs(const ge_ir::TensorDescriptor& desc) {
  return !desc.has_out_attr() && FindAttr(desc.attr(), marker::kTorchMeta) != nullptr;
}

// These differ from op to op, and bear on nothing else in it.
bool IsOwnToAnOp(int field) {
  return field == OpDef::kNameFieldNumber || field == OpDef::kInputFieldNumber ||
         field == OpDef::kIdFieldNumber || field == OpDef::kInputNameFieldNumber ||
         field == OpDef::kSrcNameFieldNumber || field == OpDef::kDstNameFieldNumber;
}

// The value, if it means just what it spells and any other such value would parse as well in its place: a
// string with no escape, or a decimal number that cannot overflow. The quotes stay in the form.
std::optional<Span> PlainValue(const FieldReader& in, const Field& field) {
  if (!in.is_text()) return field.inside;
  const std::string_view value = field.scalar.in(in.content());
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    const Span inside = {field.scalar.begin + 1, field.scalar.end - 1};
    const auto special = [](char c) { return c == '"' || c == '\\' || c == '\0'; };
    return std::ranges::none_of(inside.in(in.content()), special) ? std::optional(inside) : std::nullopt;
  }
  const bool decimal = !value.empty() && value.size() <= std::numeric_limits<std::int64_t>::digits10 &&
                       value[0] != '0' && value.find_first_not_of("0123456789") == std::string_view::npos;
  return decimal ? std::optional(field.scalar) : std::nullopt;
}

OpForm LiftForm(const OpDef& op, bool in_root, const OperatorTable& operators) {
  OpForm form = {.node = LiftNode(op, in_root, operators),
                 .inputs = {op.input().begin(), op.input().end()},
                 .input_descs = op.input_desc_size(),
                 .bodies = {op.subgraph_name().begin(), op.subgraph_name().end()},
                 .has_torchairs_descriptors = std::ranges::any_of(op.output_desc(), IsTorchairs),
                 .has_unlifted_attributes = HasUnliftedAttributes(op)};
  if (const ge_ir::AttrValue* ranks = FindAttr(op.attr(), kRankAttribute))
    form.ranks.emplace(ranks->list().i().begin(), ranks->list().i().end());
  form.untyped_copies = UntypedCopies(op, form.node, operators);
  return form;
}

}  // namespace

std::size_t OpForms::Hash::operator()(const FormKey& key) const {
  std::size_t hash = 0;
  for (const std::string_view piece : key.pieces) hash = hash * 31 + std::hash<std::string_view>()(piece);
  return hash;
}

void OpReader::Read(Span span, bool in_root, Op& op) {
  const bool cut = CutOutNames(span, op);
  if (!cut) key_.pieces = {span.in(in_.content())};
  key_.in_root = in_root;
  key_.connected = cut && std::ranges::any_of(op.inputs, IsDataEdge);
  op.form = &FindOrLift(span);
  if (cut) return;
  op.name = op.form->node.name;
  op.inputs.assign(op.form->inputs.begin(), op.form->inputs.end());
}

// False if only the parser can tell the op's name and inputs, or say what is wrong with it.
bool OpReader::CutOutNames(Span span, Op& op) {
  op.name = {};
  op.inputs.clear();
  key_.pieces.clear();
  bool plain = true;
  std::size_t kept = span.begin;
  const auto cut_out = [&](const Field& field) {
    if (!IsOwnToAnOp(field.number)) return;
    const bool name = field.number == OpDef::kNameFieldNumber;
    const bool input = field.number == OpDef::kInputFieldNumber;
    const std::optional<Span> value = PlainValue(in_, field);
    plain = plain && (value || (!name && !input));
    if (!value) return;
    if (name) op.name = value->in(in_.content());
    if (input) op.inputs.push_back(value->in(in_.content()));
    key_.pieces.push_back(Span{kept, value->begin}.in(in_.content()));
    kept = value->end;
  };
  try {
    in_.ForEach(span, *OpDef::descriptor(), std::cref(cut_out));
  } catch (const BadInput&) {
    return false;
  }
  key_.pieces.push_back(Span{kept, span.end}.in(in_.content()));
  return plain;
}

const OpForm& OpReader::FindOrLift(Span span) {
  for (const OpForms* forms : {earlier_, static_cast<const OpForms*>(&forms_)}) {
    if (forms == nullptr) continue;
    if (const auto known = forms->by_key.find(key_); known != forms->by_key.end()) return known->second;
  }
  in_.Parse(span, parsed_);
  try {
    return forms_.by_key.emplace(key_, LiftForm(parsed_, key_.in_root, operators_)).first->second;
  } catch (const BadInput& bad) {
    throw BadInput(fmt::format("node '{}': {}", parsed_.name(), bad.what()), in_.place(span));
  }
}

}  // namespace copyproof::formats
