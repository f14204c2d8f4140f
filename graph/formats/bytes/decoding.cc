#include "graph/formats/bytes/decoding.h"

#include <algorithm>
#include <functional>
#include <memory>

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <iconv.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>

#include "graph/formats/bytes/files.h"
#include "graph/formats/bytes/spaces.h"
#include "graph/formats/input_limits.h"
#include "graph/formats/reading.h"

namespace copyproof::formats {
namespace {

using namespace std::string_view_literals;
using Unpacker = void (*)(std::string_view, const Sink&);

constexpr std::size_t kChunkBytes = std::size_t{1} << 16;

BadInput Damaged(std::string_view method, bool cut_short) {
  return BadInput(fmt::format("its {} data is {}", method, cut_short ? "cut short" : "damaged"));
}

void Gunzip(std::string_view packed, const Sink& sink) {
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  z_stream stream = {};
  if (inflateInit2(&stream, kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string chunk(kChunkBytes, '\0');
  // Tapes and some uploads pad a file with zeros, which gzip passes over.
  const auto only_padding_left = [&] {
    return packed.find_first_not_of('\0', packed.size() - stream.avail_in) == std::string_view::npos;
  };
  for (int status = Z_OK; status != Z_STREAM_END || !only_padding_left();) {
    if (status == Z_STREAM_END) inflateReset(&stream);  // A file can be several members in a row.
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = kChunkBytes;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw Damaged("gzip", status == Z_BUF_ERROR);
    sink({chunk.data(), kChunkBytes - stream.avail_out});
  }
}

void Unxz(std::string_view packed, const Sink& sink) {
  constexpr std::uint64_t kMemoryLimit = std::uint64_t{256} << 20;  // Four times what xz -9 needs.
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, kMemoryLimit, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc();
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> end(&stream, lzma_end);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string chunk(kChunkBytes, '\0');
  for (lzma_ret status = LZMA_OK; status != LZMA_STREAM_END;) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(chunk.data());
    stream.avail_out = kChunkBytes;
    status = lzma_code(&stream, LZMA_FINISH);
    if (status == LZMA_MEMLIMIT_ERROR) throw BadInput("its xz dictionary exceeds the limit of 256 MiB");
    if (status != LZMA_OK && status != LZMA_STREAM_END) throw Damaged("xz", status == LZMA_BUF_ERROR);
    sink({chunk.data(), kChunkBytes - stream.avail_out});
  }
}

// Null for bytes that are not compressed.
Unpacker UnpackerFor(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) return Gunzip;
  return bytes.starts_with(
             "\xfd"
             "7zXZ\0"sv)
             ? Unxz
             : nullptr;
}

// Large content is measured before any of it is kept, so that a bomb is refused in little memory.
std::string Unpacked(std::string_view packed, Unpacker unpack) {
  constexpr std::size_t kKeptAtOnce = std::size_t{64} << 20;
  const auto check = [](std::size_t size) {
    if (size <= kMaxUnpackedBytes) return;
    throw BadInput("it exceeds the limit of 1 GiB for compressed content; decompress it first");
  };
  check(packed.size());
  std::string content;
  std::size_t size = 0;
  unpack(packed, [&](std::string_view piece) {
    check(size += piece.size());
    if (size <= kKeptAtOnce) content += piece;
  });
  if (size <= kKeptAtOnce) return content;
  content.clear();
  content.reserve(size);
  unpack(packed, [&](std::string_view piece) { content += piece; });
  return content;
}

std::string FromUtf16(std::string bytes) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw BadInput("this system cannot decode UTF-16");
  const std::unique_ptr<void, decltype(&iconv_close)> close(converter, iconv_close);
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  if (in_left > 0)
    throw BadInput(fmt::format("byte {}: its UTF-16 is cut short or damaged", in - bytes.data()));
  text.resize(text.size() - out_left);
  return text;
}

bool IsControl(char c) { return static_cast<unsigned char>(c) < 0x20 && (c < '\t' || c > '\r'); }

// Far enough to meet the tag of an op's type, which is a control character.
std::string_view Start(std::string_view bytes) { return bytes.substr(0, kChunkBytes); }

// Calls `visit` with the place of each byte outside comments and strings.
template <typename Visit>
void ForEachBareByte(std::string_view text, Visit visit) {
  char closer = '\0';  // Of the open comment or string.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (closer == '\0') {
      visit(at);
      if (c == '#') closer = '\n';
      if (c == '"' || c == '\'') closer = c;
    } else if (c == closer || c == '\n') {
      closer = '\0';
    } else if (c == '\\' && closer != '\n') {
      ++at;
    }
  }
}

// Text may hold control characters in its comments and strings, and nowhere else.
bool HasBareControl(std::string_view text) {
  bool found = false;
  ForEachBareByte(text, [&](std::size_t at) { found = found || IsControl(text[at]); });
  return found;
}

bool IsWholeFields(std::string_view bytes) {
  if (bytes.size() > kMaxBinaryBytes) return false;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  return google::protobuf::internal::WireFormatLite::SkipMessage(&in) && in.ConsumedEntireMessage();
}

bool IsUtf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string WithPlainLineEnds(std::string text) {
  if (text.find('\r') == std::string::npos) return text;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::size_t kept = 0;
  for (const char c : text) {
    while (c == '\n' && kept > 0 && text[kept - 1] == '\r') --kept;
    text[kept++] = c;
  }
  text.resize(kept);
  return text;
}

constexpr std::string_view kAskTorchair =
    "Give the GE graph that torchair makes of it, which config.debug.graph_dump.type = \"txt\" saves as "
    "dynamo_*.txt, or write the graph in the .graph notation";

// A zip's member names stand in it uncompressed, and its directory is at its end.
void RefuseZip(std::string_view bytes) {
  if (!bytes.starts_with("PK\x03\x04")) return;
  constexpr std::size_t kDirectoryBytes = std::size_t{16} << 20;
  bytes.remove_prefix(bytes.size() - std::min(bytes.size(), kDirectoryBytes));
  const auto holds = [&](std::string_view name) { return bytes.find(name) != std::string_view::npos; };
  if (holds("archive_format") || holds("serialized_exported_program") || holds("data.pkl"))
    throw BadInput(
        fmt::format("this is a zip that PyTorch saved, such as a .pt2, and no GE graph. {}", kAskTorchair));
  if (holds("manifest.json")) {
    throw BadInput(
        "this is a zip like an om2 model, which copyproof does not read. Give the .air model that it was "
        "compiled from, or a dump that GE writes with DUMP_GE_GRAPH=2");
  }
  throw BadInput("this is a zip; unpack it, and give a graph file from it");
}

}  // namespace

// A printed GraphModule or ExportedProgram has the code of `forward`, and a printed graph starts with a call.
bool IsFxText(std::string_view text) {
  const std::string_view start = Start(text);
  bool fx = start.starts_with("graph(");
  for (std::size_t line = 0; !fx && line < start.size(); line = start.find('\n', line)) {
    line = std::min(start.find_first_not_of(" \t\n", line), start.size());
    fx = start.substr(line).starts_with("def forward(");
  }
  return fx;
}

std::string Decompressed(std::string bytes) {
  const Unpacker unpack = UnpackerFor(bytes);
  return unpack == nullptr ? std::move(bytes) : Unpacked(bytes, unpack);
}

bool UnpacksToMoreThan(std::string_view bytes, std::size_t most) {
  const Unpacker unpack = UnpackerFor(bytes);
  if (unpack == nullptr) return false;
  std::size_t size = 0;
  try {
    unpack(bytes, [&](std::string_view piece) {
      if ((size += piece.size()) > most) throw BadInput("it is too large");
    });
  } catch (const BadInput&) {
    return size > most;
  }
  return false;
}

bool IsBinaryProtobuf(std::string_view bytes) {
  constexpr std::string_view kFirstTags = "\x0a\x10\x1a\x22\x2a\x32\x3a\x5a";  // Of ModelDef and GraphDef.
  if (bytes.substr(0, 1).find_first_of(kFirstTags) != 0) return false;
  // A length can look like the start of a comment or a string, and hide every tag of a small model.
  return HasBareControl(Start(bytes)) ||
         (std::ranges::any_of(Start(bytes), IsControl) && IsWholeFields(bytes));
}

std::string PlainText(std::string bytes) {
  if (IsUtf16(bytes)) bytes = FromUtf16(std::move(bytes));
  // A tool that takes the mark for text adds another when it saves.
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  std::size_t start = 0;
  while (std::string_view(bytes).substr(start).starts_with(kMark)) start += kMark.size();
  bytes.erase(0, start);
  std::string text = WithPlainLineEnds(std::move(bytes));
  // The writers give this text back, and it must then be taken for what it is.
  if (IsUtf16(text) || IsBinaryProtobuf(text)) text.insert(0, " ");
  return text;
}

void MakeBareSpacesPlain(std::string& text) {
  // GE escapes all that is not ASCII, so its own dumps need only this quick look.
  unsigned char bits = 0;
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  if (bits < 0x80) return;
  ForEachBareByte(text, [&](std::size_t at) {
    std::fill_n(&text[at], UnicodeSpaceLength(std::string_view(text).substr(at)), ' ');
  });
}

// Protobuf's text starts with a word and then ':' or a brace, which no statement of the notation does.
Format FormatOfText(std::string_view text) {
  const auto skip = [&](std::size_t count) { text.remove_prefix(std::min(count, text.size())); };
  const auto skip_blanks = [&] {
    for (std::size_t length = 1; length > 0; skip(length)) {
      skip(text.find_first_not_of(" \t\r\n"));
      length = text.starts_with('#') ? text.find('\n') : UnicodeSpaceLength(text);
    }
  };
  skip_blanks();
  if (text.empty()) throw BadInput("the file is empty");
  RefuseZip(text);
  if (IsFxText(text))
    throw BadInput(fmt::format("this is the text of a PyTorch FX graph, and no GE graph. {}", kAskTorchair));
  if (std::ranges::any_of(text.substr(0, 8), IsControl)) {
    throw BadInput("this is no .graph file, GE text dump, .air or .om model, plain or in gzip or xz");
  }
  skip(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789"));
  skip_blanks();
  return text.substr(0, 1).find_first_of(":{<") == 0 ? Format::kGeText : Format::kNotation;
}

}  // namespace copyproof::formats
