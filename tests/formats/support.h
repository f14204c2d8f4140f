#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include <gmock/gmock.h>

#include "graph/deletion.h"
#include "graph/formats/io.h"
#include "graph/formats/notation.h"

namespace copyproof {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

template <typename T>
T Must(Expected<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

template <typename T>
std::string ErrorOf(const Expected<T>& result) {
  return result ? "no error" : result.error().message;
}

inline Document Read(std::string bytes, const ReadSettings& settings = {}) {
  return Must(ReadBytes(std::move(bytes), "in", settings));
}
inline std::string ReadError(std::string bytes) { return ErrorOf(ReadBytes(std::move(bytes), "in")); }
inline std::string Write(const Document& document, Format format) {
  return Must(WriteBytes(document, format));
}
inline std::string Convert(std::string bytes, Format format) { return Write(Read(std::move(bytes)), format); }
inline std::string AsNotation(std::string bytes) { return PrintNotation(Read(std::move(bytes)).graph); }

inline void DeleteCopy(Graph& graph, std::string_view name) {
  Apply(PlanDeletion(graph, graph.Find(name)), graph);
}

// `text` with its first `from` changed.
inline std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

// A length-delimited field of protobuf's binary encoding.
inline std::string WireField(unsigned number, std::string_view value) {
  std::string bytes;
  for (std::size_t varint : {std::size_t{number << 3 | 2}, value.size()}) {
    for (; varint >= 0x80; varint >>= 7) bytes += static_cast<char>(varint | 0x80);
    bytes += static_cast<char>(varint);
  }
  return bytes.append(value);
}

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "copyproof-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::ptrdiff_t entries() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_;
};

}  // namespace copyproof
