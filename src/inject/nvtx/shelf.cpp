#include "inject/nvtx/shelf.hpp"

namespace gpuwhy::inject {

Shelf::Book* Shelf::use(BookId id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  books_.splice(books_.begin(), books_, found->second);
  return &books_.front();
}

StringHandle Shelf::add(BookId id, std::string_view text) {
  constexpr StringHandle kLost = 1;  // in no book, but not null, which stands for no string
  Book* book = use(id);
  if (book == nullptr || book->text.size() + text.size() + kCoverBytes >= kMostBytes) return kLost;
  const StringHandle handle = StringHandle{id} << 32 | book->text.size();
  book->text.append(text).push_back('\0');
  for (bytes_ += text.size() + 1; bytes_ > kMostBytes && books_.size() > 1; books_.pop_back()) {
    bytes_ -= books_.back().text.size() + kCoverBytes;
    by_id_.erase(books_.back().id);
  }
  return handle;
}

Shelf::BookId Shelf::open_book() {
  books_.push_front({++last_book_});
  by_id_[last_book_] = books_.begin();
  bytes_ += kCoverBytes;
  return last_book_;
}

StringHandle Shelf::add(std::string_view text) {
  const Book* shared = use(shared_book_);
  if (shared == nullptr || shared->text.size() + text.size() >= kSharedBookBytes) {
    shared_book_ = open_book();
    books_.front().text.reserve(kSharedBookBytes);
  }
  return add(shared_book_, text);
}

std::optional<std::string_view> Shelf::text(StringHandle handle) {
  const std::string_view all = book(book_of(handle));
  const auto start = static_cast<std::uint32_t>(handle);
  return start < all.size() ? std::optional<std::string_view>(all.data() + start) : std::nullopt;
}

std::string_view Shelf::book(BookId id) {
  const Book* book = use(id);
  return book != nullptr ? std::string_view(book->text) : std::string_view();
}

}  // namespace gpuwhy::inject
