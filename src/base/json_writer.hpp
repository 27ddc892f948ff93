#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// Appends JSON to a string without building a tree. Text comes out as valid UTF-8 with control characters, `</` and
// `<!` escaped, so it is safe on a terminal and inside an HTML script element. NaN and an empty optional become null.
//
//   json.object([&] { json.field("calls", 3); json.array("names", [&] { json.value("a"); }); });
class JsonWriter {
 public:
  enum class Layout { indented, compact };
  explicit JsonWriter(Layout layout = Layout::indented) : layout_(layout) {}

  template <typename Body>
  void object(Body&& body) {
    open('{');
    body();
    close('}');
  }
  template <typename Body>
  void array(Body&& body) {
    open('[');
    body();
    close(']');
  }
  template <typename Body>
  void object(std::string_view name, Body&& body) {
    key(name);
    object(body);
  }
  template <typename Body>
  void array(std::string_view name, Body&& body) {
    key(name);
    array(body);
  }
  template <typename T>
  void field(std::string_view name, const T& content) {
    key(name);
    value(content);
  }

  // An array with an object for each item, or an object that is null without an item. `write` gives their fields.
  void objects(std::string_view name, const auto& items, const auto& write) {
    array(name, [&] {
      for (const auto& item : items) object([&] { write(*this, item); });
    });
  }
  void object_if(std::string_view name, const auto& item, const auto& write) {
    item ? object(name, [&] { write(*this, *item); }) : field(name, std::nullopt);
  }

  void key(std::string_view name);
  void value(std::nullopt_t);
  void value(bool flag);
  void value(double number);
  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }
  template <std::integral T>
  void value(T number) {
    literal(std::to_string(number));
  }
  template <typename T>
  void value(const std::optional<T>& maybe) {
    maybe ? value(*maybe) : value(std::nullopt);
  }
  template <typename T>
  void value(const std::vector<T>& items) {
    array([&] {
      for (const T& item : items) value(item);
    });
  }

  // The document so far, ending in a newline.
  std::string text() const { return out_ + '\n'; }

 private:
  void open(char bracket);
  void close(char bracket);
  void new_line();
  void literal(std::string_view token);

  std::string out_;
  Layout layout_;
  std::size_t depth_ = 0;
  bool first_ = true;
  bool after_key_ = false;
};

// A whole document: one object, whose fields `write` gives.
std::string json_document(const auto& write, JsonWriter::Layout layout = JsonWriter::Layout::indented) {
  JsonWriter json(layout);
  json.object([&] { write(json); });
  return json.text();
}

// For a field in which empty text is null.
inline std::optional<std::string_view> if_any(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace gpuwhy
