// From a file's bytes to what the readers take. All of these throw `BadInput`.
#pragma once

#include <string>
#include <string_view>

#include "graph/formats/io.h"

namespace copyproof::formats {

// Undoes gzip or xz. Other bytes pass.
std::string Decompressed(std::string bytes);
// Keeps none of the content, and does not throw for damaged data.
bool UnpacksToMoreThan(std::string_view bytes, std::size_t most);

bool IsBinaryProtobuf(std::string_view bytes);

// UTF-8 with no byte-order mark and with plain line ends. Saved as it is, it reads as the same text.
std::string PlainText(std::string bytes);

// For protobuf's text, whose parser knows no Unicode spaces. Strings and comments stay as they are.
void MakeBareSpacesPlain(std::string& text);

// Whether it is what PyTorch prints for an FX graph.
bool IsFxText(std::string_view text);

// kGeText or kNotation. Says what the file is, if it is one that users take for a graph file.
Format FormatOfText(std::string_view text);

}  // namespace copyproof::formats
