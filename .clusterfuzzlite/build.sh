#!/usr/bin/env bash
# Builds the libFuzzer targets into $OUT, for ClusterFuzzLite and OSS-Fuzz. Run it from the root of the checkout.
set -euo pipefail
: "${OUT:?}" "${LIB_FUZZING_ENGINE:?}" "${CXX:?}" "${CXXFLAGS:?}"
build=${WORK:-build}/oss-fuzz

# The distribution's protobuf is built against libstdc++, so the targets must be too.
cmake -S . -B "$build" -G Ninja -DCOPYPROOF_TESTS=OFF -DCMAKE_CXX_COMPILER="$CXX" \
  -DCMAKE_CXX_FLAGS="${CXXFLAGS//-stdlib=libc++/}" -DCOPYPROOF_FUZZING_ENGINE="$LIB_FUZZING_ENGINE" \
  -DCMAKE_BUILD_RPATH="\$ORIGIN/lib" "$@"
cmake --build "$build" --target fuzzers

mkdir -p "$OUT/lib"
OUT=$(realpath "$OUT")
for fuzzer in "$build"/fuzzers/*; do
  target=$(basename "$fuzzer")
  cp "$fuzzer" "$OUT/"
  # The machines that run the targets have only the C library.
  ldd "$fuzzer" | awk '/libz3|libprotobuf|libfmt|libz\.|liblzma|libstdc\+\+/ { print $3 }' | xargs cp -L -t "$OUT/lib"

  seeds=corpus/fuzz/seeds/$target
  [[ -d $seeds ]] || seeds=corpus/fuzz/seeds/graphs
  (cd "$seeds" && cmake -E tar cf "$OUT/${target}_seed_corpus.zip" --format=zip -- *)
  [[ ! -f corpus/fuzz/dictionaries/$target.dict ]] || cp "corpus/fuzz/dictionaries/$target.dict" "$OUT/"
  printf '[libfuzzer]\nmax_len = 8192\n' >"$OUT/$target.options"
done
