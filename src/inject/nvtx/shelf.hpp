#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace gpuwhy::inject {

// What NVTX gives the program for a string that it registers.
using StringHandle = std::uint64_t;

// The strings that the program has registered. NVTX has no call that gives one back, and a server or a compiler makes
// them without end. So they are kept in books, and past a limit the book that was used longest ago is dropped.
class Shelf {
 public:
  using BookId = std::uint32_t;

  static BookId book_of(StringHandle handle) { return static_cast<BookId>(handle >> 32); }

  // For strings that are of no use without one another.
  BookId open_book();
  StringHandle add(BookId book, std::string_view text);
  // For any other.
  StringHandle add(std::string_view text);

  // Both count as a use. What they return lasts until the next `add`.
  std::optional<std::string_view> text(StringHandle handle);
  // Its strings, each with a zero after it. Empty if it was dropped.
  std::string_view book(BookId id);

 private:
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20;
  static constexpr std::size_t kSharedBookBytes = std::size_t{60} << 10;
  static constexpr std::size_t kCoverBytes = 160;

  struct Book {
    BookId id = 0;
    std::string text;
  };

  Book* use(BookId id);

  std::list<Book> books_;  // the last that was used comes first
  std::unordered_map<BookId, std::list<Book>::iterator> by_id_;
  std::size_t bytes_ = 0;
  BookId last_book_ = 0, shared_book_ = 0;
};

}  // namespace gpuwhy::inject
