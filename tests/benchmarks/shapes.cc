#include "tests/benchmarks/shapes.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "graph/formats/notation.h"
#include "tests/benchmarks/model_shapes.h"
#include "tests/benchmarks/repeat.h"

namespace copyproof::benchmarks {
namespace {

// One step of decoding. Each layer updates a key and a value cache, which are inputs paired with outputs, and
// has seven copies. Those of the residual into the call and within it exclude each other.
// `prepare_query` gives the lines that copy the query rq<k> and turn it into p<k>.
std::string DecoderWith(int layers, std::string (*prepare_query)(int layer)) {
  constexpr std::string_view kProjections = R"(
wq{0} = Const(); wk{0} = Const(); wv{0} = Const(); wo{0} = Const()
norm{0} = RmsNorm(h{0})
q{0} = MatMul(norm{0}, wq{0}); k{0} = MatMul(norm{0}, wk{0}); v{0} = MatMul(norm{0}, wv{0})
mk{0} = TensorMove(kc{0}); sk{0} = ScatterUpdate(inout mk{0}, k{0})
mv{0} = TensorMove(vc{0}); sv{0} = ScatterUpdate(inout mv{0}, v{0})
rq{0} = Reshape(q{0})
)";
  constexpr std::string_view kAttention = R"(
att{0} = IncreFlashAttention(p{0}, sk{0}, sv{0})
o{0} = MatMul(att{0}, wo{0})
mo{0} = TensorMove(o{0}); sum{0} = HcomAllReduce(clobber mo{0})
mh{0} = TensorMove(h{0}); res{0} = InplaceAdd(inout mh{0}, sum{0})
mr{0} = TensorMove(res{0})
mlp{0} = PartitionedCall(mr{0}) {{
  d{0} = Data(0); md{0} = TensorMove(d{0}); act{0} = InplaceSilu(inout md{0}); down{0} = Transpose(act{0})
  return down{0}
}}
h{1} = MatMul(res{0}, mlp{0})
)";
  std::string pairs;
  std::string text = "h0 = Data(0)\n";
  for (int k = 0; k < layers; ++k) {
    pairs += fmt::format("{0}{1},{1}|{2},{2}", k == 0 ? "" : "|", 2 * k + 1, 2 * k + 2);
    text += fmt::format("kc{0} = Data({1}); vc{0} = Data({2})", k, 2 * k + 1, 2 * k + 2);
    text += Unit(kProjections, k) + prepare_query(k) + Unit(kAttention, k);
  }
  return fmt::format("option {} \"{}\"\n{}return h{}{}\n", kPairOption, pairs, text, layers,
                     Repeat(", sk{0}, sv{0}", layers));
}

std::string Decoder(int layers) {
  return DecoderWith(layers, [](int layer) {
    return Unit("mq{0} = TensorMove(rq{0}); p{0} = ApplyRotaryPosEmb(inout mq{0})", layer);
  });
}

// The query has a reader that may run after its copy, and 16 steps on that copy. The bits of the layer's
// number say which of them write, so that no two of 65,536 layers pose the same question.
std::string DistinctLayers(int layers) {
  return DecoderWith(layers, [](int layer) {
    std::string text = Unit("mq{0} = TensorMove(rq{0}); s{0}_0 = ReduceMax(q{0})\n", layer);
    for (int bit = 0; bit < 16; ++bit) {
      text += fmt::format("s{0}_{1} = {2}mq{0}) after s{0}_{3}\n", layer, bit + 1,
                          (layer >> bit) % 2 == 0 ? "ReduceMax(" : "Scale(inout ", bit);
    }
    return text + Unit("p{0} = ApplyRotaryPosEmb(inout mq{0}) after s{0}_16", layer);
  });
}

// A tensor t0, then `units` times `pattern`, each of which makes the next t; the last is returned.
std::string Chain(std::string_view pattern, int units) {
  return fmt::format("x = Data(0)\nt0 = Transpose(x)\n{}return t{}\n", Repeat(pattern, units), units);
}

std::string CopyChain(int copies) { return Chain("t{1} = TensorMove(t{0})\n", copies); }

// Every reader has its own copy of one tensor, and every tenth writes that copy.
std::string ReadersWith(int readers, std::string_view order) {
  std::string text = "x = Data(0)\nt = Transpose(x)\nr0 = Transpose(t)\n";
  for (int k = 0; k < readers; ++k) {
    text += Unit("m{0} = TensorMove(t)", k) + Unit(order, k);
    text += Unit(k % 10 == 9 ? "\nr{1} = Scale(inout m{0})\n" : "\nr{1} = Transpose(m{0})\n", k);
  }
  return fmt::format("{}all = ConcatD(r0{})\nreturn all\n", text, Repeat(", r{1}", readers));
}

std::string Readers(int readers) { return ReadersWith(readers, ""); }
std::string OrderedReaders(int readers) { return ReadersWith(readers, " after r{0}"); }

// The cache is an input paired with the output.
std::string Cache(std::string_view pattern, int writes) {
  return fmt::format("option {} \"0,0\"\nt0 = Data(0)\nu0 = Data(1)\n{}return t{}\n", kPairOption,
                     Repeat(pattern, writes), writes);
}

std::string CacheWrites(int writes) {
  return Cache("m{0} = TensorMove(t{0}); t{1} = ScatterUpdate(inout m{0}, u0)\n", writes);
}

// Of two snapshots of each version, one is read before the next write and can go.
std::string CacheSnapshots(int writes) {
  return Cache(R"(early{0} = TensorMove(t{0}); u{1} = Attention(early{0}, u{0})
late{0} = TensorMove(t{0}); t{1} = ScatterUpdate(inout t{0}, u{1}) after late{0}
r{0} = Transpose(late{0}) after t{1}
)",
               writes);
}

// Each result is stored into one variable and copied twice. The copy that is read before the next store can
// go.
std::string Stores(int stores) {
  constexpr std::string_view kStore = R"(early{0} = TensorMove(t{0}); u{1} = Attention(early{0}, u{0})
late{0} = TensorMove(t{0}); t{1} = Transpose(u{1}) into s after late{0}
r{0} = Transpose(late{0}) after t{1}
)";
  return fmt::format("s = Variable()\nu0 = Data(0)\nt0 = Transpose(u0) into s\n{}return u{}\n",
                     Repeat(kStore, stores), stores);
}

std::string Ifs(int ifs) {
  return Chain(R"(m{0} = TensorMove(t{0})
t{1} = If(x, m{0}) {{
  a{0} = Data(1); n{0} = TensorMove(a{0}); w{0} = Scale(inout n{0})
  return w{0}
}} {{
  b{0} = Data(1); f{0} = Transpose(b{0}); o{0} = TensorMove(f{0})
  return o{0}
}}
)",
               ifs);
}

// With no copy between them, one buffer can pass through all the Ifs, and so can each copy's.
std::string PassingIfs(int ifs) {
  return Chain(R"(t{1} = If(x, t{0}) {{
  a{0} = Data(1); n{0} = TensorMove(a{0}); w{0} = Scale(inout n{0})
  return w{0}
}} {{
  b{0} = Data(1)
  return b{0}
}}
)",
               ifs);
}

constexpr auto kShapes = std::to_array<Shape>({
    {"decoder", 31, Decoder},
    {"distinct-layers", 48, DistinctLayers},
    {"copy-chain", 1, CopyChain},
    {"readers", 2, Readers},
    {"ordered-readers", 2, OrderedReaders},
    {"cache-writes", 2, CacheWrites},
    {"cache-snapshots", 5, CacheSnapshots},
    {"stores", 5, Stores},
    {"ifs", 10, Ifs},
    {"passing-ifs", 7, PassingIfs},
    {"case", 65, Case},
    {"moe", 24, MixtureOfExperts},
    {"stream", 5, Stream},
    {"stream-concat", 5, StreamWithConcat},
    {"stream-switch", 5, StreamWithSwitch},
    {"decode-loop-nested", 12, NestedDecodeLoop},
    {"beam-search", 11, BeamSearch},
    {"racy-counter", 4, RacyCounter},
});

}  // namespace

Graph Shape::Make(int units) const {
  Expected<Graph> graph = ParseNotation(text(units));
  if (!graph) throw InternalError(fmt::format("shape {}: {}", name, graph.error().message));
  return *std::move(graph);
}

std::span<const Shape> Shapes() { return kShapes; }

const Shape* FindShape(std::string_view name) {
  const auto* found = std::ranges::find(kShapes, name, &Shape::name);
  return found == kShapes.end() ? nullptr : found;
}

}  // namespace copyproof::benchmarks
