#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "import/core/source/byte_source.hpp"

namespace gpuwhy::telemetry {

// Streams the outermost JSON objects of a text: one document, the members of a list, JSON lines, or what a shell loop
// appended with prompts and dates in between.
class JsonObjects {
 public:
  static constexpr std::size_t kLargest = std::size_t{128} << 20;

  JsonObjects(std::string name, ReadBytes source) : name_(std::move(name)), read_(std::move(source)) {}

  // The next object, not yet checked, with Python's NaN as null. Valid until the next call. Throws Error past kLargest.
  const std::string* next();
  // The last line of other text before that object.
  const std::string& line_above() const { return line_above_; }
  std::int64_t unfinished() const { return unfinished_; }

 private:
  std::optional<char> get();
  bool seek_object();
  bool take_object();
  bool take_string();
  void take_word(char first);

  std::string name_;
  ReadBytes read_;
  std::string block_;
  std::size_t at_ = 0;
  std::string object_;
  std::string line_above_;
  std::int64_t unfinished_ = 0;
};

}  // namespace gpuwhy::telemetry
