#include "cli/show/ci_reports.h"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "cli/show/json.h"
#include "cli/show/text.h"

namespace copyproof::cli {
namespace {

using Status = CiResult::Status;

std::string_view FirstLine(std::string_view text) { return text.substr(0, text.find('\n')); }

std::string PrintableLines(std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = FirstLine(text);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    lines += Printable(line) + (text.empty() ? "" : "\n");
  }
  return lines;
}

// Printable text holds only characters that XML allows.
std::string WithEntities(std::string_view printable) {
  return Replaced(Replaced(Replaced(Replaced(printable, '&', "&amp;"), '<', "&lt;"), '>', "&gt;"), '"',
                  "&quot;");
}

std::string Attribute(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format(" {}=\"{}\"", name, WithEntities(Printable(value)));
}

std::string OutcomeElement(const CiResult& result) {
  const std::string text = WithEntities(PrintableLines(result.message));
  if (result.status == Status::kPassed) return fmt::format("<system-out>{}</system-out>", text);
  const std::string summary = Attribute("message", FirstLine(result.message));
  if (result.status == Status::kSkipped) return fmt::format("<skipped{}/>", summary);
  return fmt::format("<{0}{1}{2}>{3}</{0}>", result.status == Status::kFailed ? "failure" : "error",
                     Attribute("type", result.rule), summary, text);
}

std::string Uri(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// In SARIF's plain text, {0} is a placeholder and [a](b) is a link.
Json SarifMessage(const CiResult& result) {
  std::string text = Printable(result.name) + ": " + PrintableLines(result.message);
  for (std::size_t at = 0; (at = text.find("](", at)) != std::string::npos;) text.insert(++at, " ");
  return Json::Object({{"text", Replaced(Replaced(text, '{', "{{"), '}', "}}")}});
}

Json SarifEntry(const CiResult& result, std::string_view level) {
  Json entry = Json::Object({{"level", level}, {"message", SarifMessage(result)}});
  if (result.file.empty()) return entry;
  const Json place = Json::Object({{"artifactLocation", Json::Object({{"uri", Uri(result.file)}})},
                                   {"region", Json::Object({{"startLine", 1}})}});
  entry.Set("locations", std::vector{Json::Object({{"physicalLocation", place}})});
  return entry;
}

}  // namespace

std::string JunitReport(std::string_view suite, const std::vector<CiResult>& results) {
  const auto count = [&](Status status) { return std::ranges::count(results, status, &CiResult::status); };
  const std::string totals =
      fmt::format(R"({} tests="{}" failures="{}" errors="{}")", Attribute("name", suite), results.size(),
                  count(Status::kFailed), count(Status::kUnknown));
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{0}>\n  <testsuite{0} skipped=\"{1}\">\n",
      totals, count(Status::kSkipped));
  for (const CiResult& result : results) {
    xml += fmt::format("    <testcase{}{}{}>\n      {}\n    </testcase>\n", Attribute("name", result.name),
                       Attribute("classname", suite), Attribute("file", result.file), OutcomeElement(result));
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

std::string SarifReport(const std::vector<CiResult>& results) {
  Json alerts = Json::Array();
  Json notes = Json::Array();
  Json rules = Json::Array();
  std::set<std::string> listed;
  for (const CiResult& result : results) {
    if (result.status == Status::kPassed || result.status == Status::kSkipped) {
      notes.Append(SarifEntry(result, "note"));
      continue;
    }
    Json alert = SarifEntry(result, result.status == Status::kFailed ? "error" : "warning");
    if (const std::string rule = Printable(result.rule); !rule.empty()) {
      alert.Set("ruleId", rule);
      if (listed.insert(rule).second) rules.Append(Json::Object({{"id", rule}}));
    }
    alerts.Append(std::move(alert));
  }
  const Json driver = Json::Object({{"name", "copyproof"}, {"rules", rules}});
  const Json invocation =
      Json::Object({{"executionSuccessful", true}, {"toolExecutionNotifications", notes}});
  const Json run = Json::Object({{"tool", Json::Object({{"driver", driver}})},
                                 {"invocations", std::vector{invocation}},
                                 {"results", alerts}});
  return Json::Object({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                       {"version", "2.1.0"},
                       {"runs", std::vector{run}}})
             .Dump() +
         "\n";
}

}  // namespace copyproof::cli
