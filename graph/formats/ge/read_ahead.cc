#include "graph/formats/ge/read_ahead.h"

#include <algorithm>
#include <atomic>

#include "graph/formats/input_limits.h"
#include "graph/parallel.h"

namespace copyproof::formats {

std::optional<OpsReadAhead> ReadAhead(const Original& original, std::span<const Span> spans,
                                      std::size_t root_ops, const OperatorTable& operators,
                                      const OpForms* earlier, unsigned jobs) {
  constexpr std::size_t kOpsAtATime = 128;
  constexpr std::size_t kOpsWorthAThread = 4 * kOpsAtATime;
  const std::size_t threads = std::min<std::size_t>(jobs, spans.size() / kOpsWorthAThread);
  if (threads < 2) return std::nullopt;

  OpsReadAhead ahead = {std::vector<Op>(spans.size()), std::vector<OpForms>(threads)};
  std::vector<std::set<std::string>> unknown_names(threads);
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> ports = 0;
  std::atomic<bool> bad = false;
  // A thread keeps one reader for all its ops, so that it parses each form once.
  ParallelFor(threads, jobs, [&](std::size_t thread) {
    const std::unique_ptr<FieldReader> in = FieldReaderOf(original);
    OpReader reader(*in, operators, ahead.forms[thread], earlier);
    Op op;
    try {
      for (std::size_t first = 0; !bad && (first = next.fetch_add(kOpsAtATime)) < spans.size();) {
        std::size_t more_ports = 0;
        for (std::size_t k = first;
             k < std::min(first + kOpsAtATime, spans.size()) && more_ports <= kMaxPorts; ++k) {
          reader.Read(spans[k], k < root_ops, op);
          more_ports += op.ports();
          ahead.ops[k] = op;
        }
        if ((ports += more_ports) > kMaxPorts) bad = true;
      }
    } catch (const BadInput&) {
      bad = true;
    }
    unknown_names[thread] = in->unknown_names();
  });
  if (bad) return std::nullopt;
  for (std::set<std::string>& names : unknown_names) ahead.unknown_names.merge(names);
  return ahead;
}

}  // namespace copyproof::formats
