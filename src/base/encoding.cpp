#include "base/encoding.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"

namespace gpuwhy {

ByteOrderMark find_mark(std::string_view bytes) {
  using namespace std::string_view_literals;
  static constexpr ByteOrderMark kMarks[] = {
      {"\xEF\xBB\xBF"}, {"\xFF\xFE\0\0"sv, "UTF-32LE"}, {"\xFF\xFE", "UTF-16LE"}, {"\xFE\xFF", "UTF-16BE"}};
  for (const ByteOrderMark& mark : kMarks) {
    if (bytes.starts_with(mark.bytes)) return mark;
  }
  return {};
}

Converter::Converter(std::string name, const char* encoding) : name_(std::move(name)), encoding_(encoding) {
  const iconv_t opened = iconv_open("UTF-8", encoding);
  if (opened == reinterpret_cast<iconv_t>(-1)) {
    throw Error(fmt::format("{} is {} text, and this system lacks glibc's gconv module for that", name_, encoding),
                "save it as UTF-8, or read it on a system that has the gconv modules");
  }
  iconv_.reset(opened);
}

std::string Converter::take(std::string_view& bytes) {
  std::string text(2 * bytes.size(), '\0');  // two bytes of UTF-16 make at most three of UTF-8
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  if (iconv(iconv_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ) {
    throw Error(fmt::format("{} starts as {} text, but has bytes that are not", name_, encoding_),
                fmt::format("save it again, or leave those out with iconv -c -f {} -t UTF-8", encoding_));
  }
  bytes.remove_prefix(bytes.size() - left);
  text.resize(text.size() - room);
  return text;
}

std::string decode_text(const std::string& name, std::string_view bytes) {
  const ByteOrderMark mark = find_mark(bytes);
  bytes.remove_prefix(mark.bytes.size());
  return mark.encoding == nullptr ? std::string(bytes) : Converter(name, mark.encoding).take(bytes);
}

}  // namespace gpuwhy
