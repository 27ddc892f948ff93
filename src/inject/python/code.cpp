#include "inject/python/code.hpp"

#include <algorithm>
#include <filesystem>

namespace gpuwhy::inject {
namespace {

constexpr std::size_t kLongestText = 4096;
constexpr std::size_t kLargestTable = std::size_t{4} << 20;

std::string read_text(const PythonLayout& layout, Memory& memory, Address text) {
  const auto length = memory.get<std::size_t>(text + kObjectSize);
  const auto state = memory.get<std::uint8_t>(text + kTextState);
  const unsigned width = state >> 2 & 7;
  const bool compact = (state & 0x20) != 0, ascii = (state & 0x40) != 0;
  if (length > kLongestText || width > sizeof(char32_t)) throw Unreadable();
  if (!compact) return "";  // of a subclass of str
  const Address data = text + (ascii ? layout.text.ascii : layout.text.other);
  std::u32string characters(length, U'\0');
  for (std::size_t i = 0; i < length; ++i) {
    char32_t& character = characters[i];
    memory.copy(data + i * width, &character, width);
    // Python keeps the bytes of a file name that it could not decode as surrogates.
    if ((character >= 0xD800 && character < 0xE000) || character > 0x10FFFF) character = 0xFFFD;
  }
  return std::filesystem::path(characters);  // in UTF-8
}

std::string read_bytes(Memory& memory, Address bytes) {
  const auto size = memory.get<std::size_t>(bytes + kObjectSize);
  if (size > kLargestTable) throw Unreadable();
  std::string content(size, '\0');
  memory.copy(bytes + kBytesData, content.data(), size);
  return content;
}

}  // namespace

PythonCode::Identity PythonCode::identity_of(const PythonLayout& layout, Memory& memory, Address code) {
  return {memory.pointer(code + layout.code.file), memory.pointer(code + layout.code.name),
          memory.pointer(code + layout.code.lines), memory.get<std::uint32_t>(code + layout.code.first_line)};
}

PythonCode::PythonCode(const PythonLayout& layout, Memory& memory, Address code)
    : identity(identity_of(layout, memory, code)),
      file(read_text(layout, memory, identity[0])),
      function(read_text(layout, memory, identity[1])),
      lines_{{0, static_cast<int>(identity[3])}} {
  constexpr std::uint32_t kHasStarArguments = 4;
  const auto number = [&](std::size_t field) { return memory.get<std::uint32_t>(code + field); };
  if ((number(layout.code.flags) & kHasStarArguments) != 0) {
    star_arguments = number(layout.code.arguments) + number(layout.code.keywords);
  }
  const std::string table = read_bytes(memory, identity[2]);
  layout.minor >= 11 ? read_locations(table) : read_pairs(table, layout.minor == 10);
}

// Objects/lnotab_notes.txt in CPython. A pair moves the offset and the line. In 3.9 the new line holds from the new
// offset on, and in 3.10 up to it.
void PythonCode::read_pairs(std::string_view table, bool lengths) {
  constexpr int kNoLine = -128;
  LineStart at = lines_[0];
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const std::int64_t next = at.offset + static_cast<std::uint8_t>(table[0]);
    const int step = static_cast<std::int8_t>(table[1]);  // NOLINT(bugprone-signed-char-misuse)
    if (!lengths || step != kNoLine) at.line += step;
    lines_.push_back({lengths ? at.offset : next, at.line});
    at.offset = next;
  }
}

// Objects/locations.md in CPython. Only the first byte of an entry has its top bit set.
void PythonCode::read_locations(std::string_view table) {
  const auto byte = [&](std::size_t i) -> unsigned { return i < table.size() ? table[i] & 0xFFU : 0; };
  const auto signed_number = [&](std::size_t i) {
    unsigned folded = 0;
    for (int shift = 0; shift < 30; shift += 6) {
      folded |= (byte(i) & 63) << shift;
      if ((byte(i++) & 64) == 0) break;
    }
    return static_cast<int>(folded >> 1) * ((folded & 1) != 0 ? -1 : 1);
  };
  LineStart at = lines_[0];
  for (std::size_t i = 0; i < table.size(); ++i) {
    if ((byte(i) & 0x80) == 0) continue;
    const int form = static_cast<int>(byte(i) >> 3 & 15);
    if (form >= 10 && form <= 12) at.line += form - 10;
    if (form == 13 || form == 14) at.line += signed_number(i + 1);
    if (at.line != lines_.back().line) lines_.push_back(at);
    at.offset += 2 * ((byte(i) & 7) + 1);
  }
}

int PythonCode::line_at(std::int64_t offset) const {
  const auto after = std::ranges::upper_bound(lines_, std::max<std::int64_t>(offset, 0), {}, &LineStart::offset);
  return std::max((after - 1)->line, 0);
}

std::string class_name_of(Memory& memory, Address object) {
  std::string name;
  Address at = memory.pointer(memory.pointer(object + kObjectType) + kTypeName);
  for (char next = 0; name.size() < kLongestText && (next = memory.get<char>(at++)) != '\0';) name += next;
  return name;
}

}  // namespace gpuwhy::inject
