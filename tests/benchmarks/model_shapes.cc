#include "tests/benchmarks/model_shapes.h"

#include <regex>
#include <string_view>

#include <fmt/format.h>

#include "tests/benchmarks/repeat.h"

namespace copyproof::benchmarks {
namespace {

// Gives every copy a type, so that reports have bytes to count.
std::string Typed(const std::string& text) {
  return std::regex_replace(text, std::regex(R"(TensorMove\([^)]*\))"), "$& -> float16[1024, 1024]");
}

std::string List(std::string_view pattern, int first, int end) { return Repeat(pattern, first, end, ", "); }

std::string Donate(int first, int end) {
  return fmt::format("option ge.exec.inputReuseMemIndexes \"{}\"\n", Repeat("{0}", first, end, ","));
}

std::string Inputs(int count) { return Repeat("input{0} = Data({0})\n", count); }

// Decoder layers on the tensors `prefix`<k>: `token`, `position`, and two caches a layer from `first_cache`.
struct Layers {
  std::string_view prefix;
  int token;
  int position;
  int first_cache;
  int count;

  std::string Hidden(int layer) const { return layer == 0 ? "embed" : Unit("residual{0}", layer - 1); }
  std::string Result() const { return Hidden(count); }
  std::string UpdatedCaches() const { return Repeat(", keys{0}, values{0}", count); }

  std::string Text() const {
    constexpr std::string_view kLayer = R"(norm{0} = RmsNorm({1}); weights{0} = Const()
qkv{0} = MatMul(norm{0}, weights{0}); split{0} = Split(qkv{0})
q_copy{0} = TensorMove(split{0}); rope{0} = Rotary(inout q_copy{0}, {2}{3})
keys_copy{0} = TensorMove({2}{4}); keys{0} = ScatterUpdate(inout keys_copy{0}, {2}{3}, split{0}:1)
values_copy{0} = TensorMove({2}{5}); values{0} = ScatterUpdate(inout values_copy{0}, {2}{3}, split{0}:2)
attention{0} = FlashAttention(rope{0}, keys{0}, values{0})
x_copy{0} = TensorMove({1}); residual{0} = InplaceAdd(inout x_copy{0}, attention{0})
)";
    std::string text = fmt::format("embed = Gather({}{})\n", prefix, token);
    for (int k = 0; k < count; ++k) {
      text +=
          fmt::format(kLayer, k, Hidden(k), prefix, position, first_cache + 2 * k, first_cache + 2 * k + 1);
    }
    return text;
  }
};

// Slot 0 is the position, slot 1 the token, and the others are caches.
Layers LayersOfTokenLoop(int caches) {
  return {.prefix = "tokens_slot", .token = 1, .position = 0, .first_cache = 2, .count = caches / 2};
}

// The slots start as `operand`<k>, and are `name`_slot<k> in the body.
std::string Loop(std::string_view name, std::string_view operand, int slots, std::string_view body) {
  return fmt::format("{} = While({}) {{\ncount = Data(0); more = Less(count); return more\n}} {{\n{}{}}}\n",
                     name, List(fmt::format("{}{{0}}", operand), 0, slots),
                     Repeat(fmt::format("{}_slot{{0}} = Data({{0}})\n", name), slots), body);
}

// `middle` turns {0} into `middle_result`.
std::string StreamWith(int blocks, std::string_view middle, std::string_view middle_result) {
  constexpr std::string_view kBlock = R"(mlp{0} = MatMul({1})
act_copy{0} = TensorMove(mlp{0}); gelu{0} = InplaceGelu(inout act_copy{0})
x_copy{0} = TensorMove({1}); add{0} = InplaceAdd(inout x_copy{0}, gelu{0})
)";
  std::string text = "token = Data(0); embed = Gather(token)\n";
  std::string state = "embed";
  std::string hidden;
  for (int k = 0; k < blocks; ++k) {
    if (k == blocks / 2 && !middle.empty()) {
      text += fmt::format(fmt::runtime(middle), state);
      state = middle_result;
    }
    text += fmt::format(kBlock, k, state);
    state = Unit("add{0}", k);
    if (k % 10 != 5) continue;
    text += Unit("hidden_copy{0} = TensorMove(add{0})\n", k);
    hidden += Unit(", hidden_copy{0}", k);
  }
  return Typed(fmt::format("{}return {}{}\n", text, state, hidden));
}

}  // namespace

std::string Case(int branches) {
  const Layers layers{.prefix = "operand", .token = 1, .position = 2, .first_cache = 3, .count = 4};
  const std::string branch = fmt::format(" {{\n{}{}branch_copy = TensorMove({})\nreturn branch_copy{}\n}}",
                                         Repeat("operand{0} = Data({0})\n", 1, 11), layers.Text(),
                                         layers.Result(), layers.UpdatedCaches());
  std::string text = fmt::format("{}{}gears = Case({})", Donate(3, 7), Inputs(11), List("input{0}", 0, 11));
  for (int k = 0; k < branches; ++k) text += branch;
  return Typed(fmt::format("{}\n{}return {}\n", text, Repeat("out_copy{0} = TensorMove(gears:{0})\n", 9),
                           List("out_copy{0}", 0, 9)));
}

std::string MixtureOfExperts(int experts) {
  constexpr std::string_view kExpert = R"(in_copy{0}_{1} = TensorMove({2})
mask{0}_{1} = MaskedFill(inout in_copy{0}_{1}, gate{0})
weights{0}_{1} = Const(); expert{0}_{1} = MatMul(mask{0}_{1}, weights{0}_{1})
sum_copy{0}_{1} = TensorMove({3}); sum{0}_{1} = IndexAdd(inout sum_copy{0}_{1}, expert{0}_{1})
)";
  std::string text = "token = Data(0); embed = Gather(token)\n";
  std::string input = "embed";
  for (int layer = 0; layer < 4; ++layer) {
    text += fmt::format("gate{0} = TopK({1}); zeros{0} = ZerosLike({1})\n", layer, input);
    std::string sum = Unit("zeros{0}", layer);
    for (int expert = 0; expert < experts; ++expert) {
      text += fmt::format(kExpert, layer, expert, input, sum);
      sum = fmt::format("sum{}_{}", layer, expert);
    }
    input = sum;
  }
  return Typed(fmt::format("{}return {}\n", text, input));
}

std::string Stream(int blocks) { return StreamWith(blocks, "", ""); }

std::string StreamWithConcat(int blocks) {
  return StreamWith(blocks, R"(halves = PhonySplit({0}); half0 = Gelu(halves:0); half1 = Gelu(halves:1)
joined = PhonyConcat(half0, half1)
)",
                    "joined");
}

std::string StreamWithSwitch(int blocks) {
  return StreamWith(blocks, R"(training = Const(); switch = Switch({0}, training); dropout = Dropout(switch:1)
merge = Merge(switch:0, dropout)
)",
                    "merge");
}

std::string NestedDecodeLoop(int caches) {
  const Layers layers = LayersOfTokenLoop(caches);
  const int slots = 2 + 2 * layers.count;
  const std::string step =
      fmt::format("{}next = Add(tokens_slot0); sample = ArgMax({})\nreturn next, sample{}\n", layers.Text(),
                  layers.Result(), layers.UpdatedCaches());
  const std::string request =
      fmt::format("{}{}return {}\n", Repeat("inner_copy{0} = TensorMove(requests_slot{0})\n", slots),
                  Loop("tokens", "inner_copy", slots, step), List("tokens:{0}", 0, slots));
  return Typed(fmt::format("{}{}{}return {}\n", Donate(0, slots),
                           Repeat("input{0} = Data({0}); entry_copy{0} = TensorMove(input{0})\n", slots),
                           Loop("requests", "entry_copy", slots, request), List("requests:{0}", 0, slots)));
}

std::string BeamSearch(int caches) {
  const Layers layers = LayersOfTokenLoop(caches);
  caches = 2 * layers.count;
  std::string step = fmt::format("{}beams = TopK({})\n", layers.Text(), layers.Result());
  for (int k = 0; k < caches; ++k)
    step += fmt::format("reorder{} = Gather({}{}, beams)\n", k, k % 2 == 0 ? "keys" : "values", k / 2);
  step += fmt::format("{}next = Add(tokens_slot0)\nreturn next, beams{}\n",
                      Repeat("exit_copy{0} = TensorMove(reorder{0})\n", caches),
                      Repeat(", exit_copy{0}", caches));
  return Typed(fmt::format("{}{}{}return tokens:1\n", Donate(0, caches + 2), Inputs(caches + 2),
                           Loop("tokens", "input", caches + 2, step)));
}

std::string RacyCounter(int layers) {
  constexpr std::string_view kLayer = R"(layer{0} = MatMul({1}); term{0} = ReduceSum(layer{0})
term_copy{0} = TensorMove(term{0}); count{0} = AssignAdd(inout total, term_copy{0})
)";
  std::string text = "total = Variable(); snapshot = TensorMove(total)\nx = Data(0); embed = Gather(x)\n";
  for (int k = 0; k < layers; ++k) text += fmt::format(kLayer, k, k == 0 ? "embed" : Unit("layer{0}", k - 1));
  return Typed(fmt::format("{}report = Cast(snapshot) after {}\nreturn layer{}, report\n", text,
                           List("count{0}", 0, layers), layers - 1));
}

}  // namespace copyproof::benchmarks
