// Reads the ops of a GE file, and parses each form of op once.
//
// The layers of a model repeat the same ops under other names. An op's form is its bytes with the names cut
// out, so `name: "a" type: "Relu" input: "x:0"` and `name: "b" type: "Relu" input: "a:0"` have one form.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/formats/ge/copy_types.h"
#include "graph/formats/ge/field_reader.h"

namespace copyproof::formats {

// All that the reader takes from an op. `node.name` and `inputs` are those of the first op of this form.
struct OpForm {
  Node node;
  std::vector<std::string> inputs;
  int input_descs = 0;
  std::optional<std::vector<std::int64_t>> ranks;
  std::vector<std::string> bodies;
  std::vector<UntypedCopy> untyped_copies;
  bool has_torchairs_descriptors = false;
  bool has_unlifted_attributes = false;
};

// With the operator table, this settles an `OpForm`.
struct FormKey {
  std::vector<std::string_view> pieces;  // Of a file's content: what lies between the cuts.
  bool in_root = false;
  bool connected = false;  // Some input is a data edge.
  bool operator==(const FormKey&) const = default;
};

struct OpForms {
  struct Hash {
    std::size_t operator()(const FormKey& key) const;
  };
  std::unordered_map<FormKey, OpForm, Hash> by_key;
};

// Its views last as long as the content and the forms do.
struct Op {
  std::string_view name;
  std::vector<std::string_view> inputs;
  const OpForm* form = nullptr;
  std::size_t ports() const { return inputs.size() + form->input_descs + form->node.results.size(); }
};

class OpReader {
 public:
  // Adds to `forms`. `earlier` is null, or from a file of the same encoding, read with the same operators.
  OpReader(FieldReader& in, const OperatorTable& operators, OpForms& forms, const OpForms* earlier)
      : in_(in), operators_(operators), forms_(forms), earlier_(earlier) {}

  // Throws `BadInput`.
  void Read(Span span, bool in_root, Op& op);

 private:
  bool CutOutNames(Span span, Op& op);
  const OpForm& FindOrLift(Span span);

  FieldReader& in_;
  const OperatorTable& operators_;
  OpForms& forms_;
  const OpForms* earlier_;
  // Reused, to spare allocations.
  FormKey key_;
  ge_ir::OpDef parsed_;
};

}  // namespace copyproof::formats
