// Every writer of the built-in table, in a GE file that has its port names and no marker.
#include <map>

#include <gtest/gtest.h>

#include <fmt/format.h>

#include "graph/formats/io.h"
#include "reference/pass.h"
#include "verifier/prover.h"

namespace copyproof {
namespace {

struct NamedOperand {
  std::string name;
  bool written = false;
};

// A dynamic port gets two operands, which shifts those after it. The last operand is only read.
std::vector<NamedOperand> OperandsOf(const OperatorEffect& effect) {
  std::map<std::uint32_t, const WrittenPort*> written;
  for (const WrittenPort& port : effect.writes) written[port.position] = &port;
  std::vector<NamedOperand> operands;
  for (std::uint32_t k = 0; k <= written.rbegin()->first + 1; ++k) {
    if (!written.contains(k)) {
      operands.push_back({fmt::format("read{}", k), effect.clobbers});
    } else if (written[k]->dynamic) {
      for (const char* number : {"0", "1"}) operands.push_back({written[k]->name + number, true});
    } else {
      operands.push_back({written[k]->name, true});
    }
  }
  return operands;
}

// Operand k is the variable vk. The copy mk is taken before the writer, and rk reads it afterwards.
std::string Snapshots(std::string_view type, const std::vector<NamedOperand>& operands, bool listed) {
  std::string text;
  std::string ports;
  std::string order;
  std::string names;
  std::string numbers;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    text += fmt::format(R"(
        op {{ name: "v{0}" type: "Variable" output_desc {{}} }}
        op {{ name: "m{0}" type: "TensorMove" input: "v{0}:0" input_desc {{}} output_desc {{}} }}
        op {{ name: "r{0}" type: "Neg" input: ["m{0}:0", "w:-1"] input_desc {{}} output_desc {{}} }})",
                        k);
    ports += fmt::format(R"( input: "v{}:0" input_desc {{ name: "{}" }})", k, listed ? "" : operands[k].name);
    order += fmt::format(R"( input: "m{}:-1")", k);
    names += fmt::format(R"( s: "{}")", operands[k].name);
    numbers += fmt::format(" i: {}", k);
  }
  const std::string lists = fmt::format(R"(attr {{ key: "_input_name_key" value {{ list {{ {} }} }} }}
                                           attr {{ key: "_input_name_value" value {{ list {{ {} }} }} }})",
                                        names, numbers);
  return text +
         fmt::format(R"( op {{ name: "w" type: "{}" {} {} {} }})", type, ports, order, listed ? lists : "");
}

TEST(BuiltInWriters, KeepASnapshotOfEachWrittenOperand) {
  Prover prover;
  int writers = 0;
  for (const auto& [type, effect] : OperatorTable::BuiltIn()->Entries()) {
    if (effect->writes.empty()) continue;
    ++writers;
    const std::vector<NamedOperand> operands = OperandsOf(*effect);
    for (const bool listed : {true, false}) {
      const Expected<Document> document = ReadBytes(Snapshots(type, operands, listed), type);
      ASSERT_TRUE(document) << document.error().message;
      Graph graph = document->graph;
      Graph optimized = graph;
      TensorMoveDeletePass(optimized, {.rules = RuleSet::kMaximal}).RunAll();
      ProofSession session(prover, graph);
      for (std::size_t k = 0; k < operands.size(); ++k) {
        SCOPED_TRACE(fmt::format("{}, port {}", type, operands[k].name));
        const NodeId copy = graph.Find(fmt::format("m{}", k));
        EXPECT_EQ(optimized.contains(copy), operands[k].written);
        EXPECT_EQ(ToString(session.Judge(PlanDeletion(graph, copy)).outcome),
                  operands[k].written ? "refuted" : "proved");
      }
    }
  }
  EXPECT_GT(writers, 100);
}

}  // namespace
}  // namespace copyproof
