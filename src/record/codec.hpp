// Turns records into bytes and back, as docs/recording-format.md describes. Header-only, for the injected library.
//
// A struct lists its fields once, in `fields`, for both directions. A record also has a `kType`.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gpuwhy::record {

// Nanoseconds since the epoch. Stored as the difference from the previous time in the same record.
struct Time {
  std::int64_t ns = 0;
};

struct Malformed : std::runtime_error {
  Malformed() : std::runtime_error("a record is malformed") {}
};

class Encoder {
 public:
  // Appends a whole record: type, length, fields.
  template <typename Record>
  static void append(std::string& out, const Record& record) {
    std::string body;
    Encoder(body).put(record);
    Encoder outer(out);
    outer.put(Record::kType);
    outer.put(body);
  }

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

 private:
  explicit Encoder(std::string& out) : out_(out) {}

  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out_ += static_cast<char>(value | 0x80);
    out_ += static_cast<char>(value);
  }
  void fixed(std::uint64_t bits, int bytes) {
    for (int i = 0; i < bytes; ++i) out_ += static_cast<char>(bits >> (8 * i));
  }
  void put(float value) { fixed(std::bit_cast<std::uint32_t>(value), 4); }
  void put(double value) { fixed(std::bit_cast<std::uint64_t>(value), 8); }
  void put(Time time) {
    put(static_cast<std::int64_t>(static_cast<std::uint64_t>(time.ns) - time_));
    time_ = time.ns;
  }
  void put(const std::string& text) {
    varint(text.size());
    out_ += text;
  }
  template <typename T>
  void put(const std::optional<T>& maybe) {
    put(maybe.has_value());
    if (maybe) put(*maybe);
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    varint(items.size());
    for (const T& item : items) put(item);
  }
  template <typename T, std::size_t N>
  void put(const std::array<T, N>& items) {
    for (const T& item : items) put(item);
  }
  template <typename T>
  void put(const T& value) {
    if constexpr (std::is_class_v<T>) {
      T::fields(value, *this);
    } else if constexpr (std::is_signed_v<T>) {
      const std::int64_t wide = value;
      varint((static_cast<std::uint64_t>(wide) << 1) ^ static_cast<std::uint64_t>(wide >> 63));
    } else {
      varint(static_cast<std::uint64_t>(value));
    }
  }

  std::string& out_;
  std::uint64_t time_ = 0;
};

// A record whose fields are not decoded yet.
struct Raw {
  std::uint64_t type = 0;
  std::string_view body;
};

class Decoder {
 public:
  // Takes the first record off `bytes`. Leaves them alone if they do not hold all of it yet.
  static std::optional<Raw> next(std::string_view& bytes) {
    Decoder in(bytes);
    const std::optional<std::uint64_t> type = in.try_varint();
    const std::optional<std::uint64_t> size = in.try_varint();
    if (!type || !size || *size > in.rest_.size()) return std::nullopt;
    bytes = in.rest_.substr(*size);
    return Raw{*type, in.rest_.substr(0, *size)};
  }

  // Fields past the end of the body keep their defaults, and bytes past the last field are ignored. Throws Malformed.
  template <typename Record>
  static Record decode(const Raw& raw) {
    Record record;
    Decoder in(raw.body);
    const auto get_those_present = [&](auto&... fields) { ((in.rest_.empty() ? void() : in.get(fields)), ...); };
    Record::fields(record, get_those_present);
    return record;
  }

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

 private:
  static constexpr std::uint64_t kMaxItems = 1 << 20;

  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  std::optional<std::uint64_t> try_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }
  std::uint64_t varint() {
    const std::optional<std::uint64_t> value = try_varint();
    if (!value) throw Malformed();
    return *value;
  }
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw Malformed();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  std::uint64_t fixed(int bytes) {
    std::uint64_t bits = 0;
    int shift = 0;
    for (const char byte : take(bytes)) {
      bits |= std::uint64_t{static_cast<std::uint8_t>(byte)} << shift;
      shift += 8;
    }
    return bits;
  }
  void get(float& value) { value = std::bit_cast<float>(static_cast<std::uint32_t>(fixed(4))); }
  void get(double& value) { value = std::bit_cast<double>(fixed(8)); }
  void get(Time& time) {
    get(time.ns);
    time_ += time.ns;
    time.ns = static_cast<std::int64_t>(time_);
  }
  void get(std::string& text) { text = take(varint()); }
  template <typename T>
  void get(std::optional<T>& maybe) {
    if (varint() != 0) get(maybe.emplace());
  }
  template <typename T>
  void get(std::vector<T>& items) {
    const std::uint64_t count = varint();
    if (count > std::min<std::uint64_t>(kMaxItems, rest_.size())) throw Malformed();
    items.resize(count);
    for (T& item : items) get(item);
  }
  template <typename T, std::size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <typename T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      T::fields(value, *this);
    } else if constexpr (std::is_signed_v<T>) {
      const std::uint64_t folded = varint();
      value = static_cast<T>((folded >> 1) ^ (0 - (folded & 1)));
    } else {
      value = static_cast<T>(varint());
    }
  }

  std::string_view rest_;
  std::uint64_t time_ = 0;
};

// Decodes `raw` as whichever of `Records` it is and calls `handle` with that. False if it is none of them.
template <typename... Records, typename Handler>
bool visit(const Raw& raw, Handler&& handle) {
  return ((raw.type == Records::kType && (handle(Decoder::decode<Records>(raw)), true)) || ...);
}

}  // namespace gpuwhy::record
