#include "import/core/database.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cctype>
#include <future>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy::sqlite {
namespace {

constexpr int kMaxValueBytes = 16'000'000;
// Real queries take about one instruction of SQLite's machine for each byte of the file.
constexpr std::int64_t kInstructionsPerByte = 50;
constexpr std::int64_t kLeastInstructions = 20'000'000;
constexpr int kInstructionsPerCheck = 10'000;

// Opened as immutable, a file gets no lock or journal beside it. That would miss a write-ahead log, though.
std::string uri_of(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char c : path) uri += std::isalnum(c) != 0 ? std::string(1, c) : fmt::format("%{:02X}", c);
  return regular_file_size(path + "-wal") > 0U ? uri : uri + "?immutable=1";
}

int out_of_work(void* work_left) { return (*static_cast<std::int64_t*>(work_left) -= kInstructionsPerCheck) < 0; }

}  // namespace

Rows::Rows(Database& database, sqlite3_stmt* statement)
    : database_(&database), statement_(statement, sqlite3_finalize) {}

bool Rows::next() {
  if (!statement_) return false;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_->note_failure();
  return status == SQLITE_ROW;
}

std::int64_t Rows::integer_or_zero(int column) const {
  return sqlite3_value_int64(sqlite3_column_value(statement_.get(), column));
}

bool Rows::is_number(int column) const {
  const int type = sqlite3_column_type(statement_.get(), column);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

std::optional<double> Rows::number(int column) const {
  return is_number(column) ? std::optional(sqlite3_column_double(statement_.get(), column)) : std::nullopt;
}

std::string_view Rows::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  return text == nullptr ? "" : std::string_view(text, sqlite3_column_bytes(statement_.get(), column));
}

void Rows::restart(std::int64_t parameter) {
  if (!statement_) return;
  sqlite3_reset(statement_.get());
  sqlite3_bind_int64(statement_.get(), 1, parameter);
}

Database::Database(Input& input) : input_(input), handle_(nullptr, sqlite3_close) {
  const std::string& path = input.real_path();
  sqlite3* handle = nullptr;
  const int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
  const int status = sqlite3_open_v2(uri_of(path).c_str(), &handle, flags, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) {
    throw Error(fmt::format("cannot open {}: {}", name(), sqlite3_errstr(status)),
                "check the path and its permissions");
  }
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kMaxValueBytes);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);  // which lets it open a file that is cut off
  work_left_ =
      kLeastInstructions + kInstructionsPerByte * static_cast<std::int64_t>(regular_file_size(path).value_or(0));
  sqlite3_progress_handler(handle, kInstructionsPerCheck, out_of_work, &work_left_);
  for (Rows rows = query("SELECT name FROM sqlite_master"); rows.next();) tables_.push_back(lower(rows.text(0)));
}

void Database::read_beside(const std::function<void(Database&)>& read, const std::function<void()>& meanwhile) {
  Database other(input_);
  std::future<void> done = std::async(std::launch::async | std::launch::deferred, read, std::ref(other));
  meanwhile();
  done.get();
  if (damage_.empty()) damage_ = other.damage_;
}

bool Database::has(std::string_view table) const { return std::ranges::find(tables_, lower(table)) != tables_.end(); }

std::string Database::missing_for(std::string_view view) {
  if (!has(view)) return std::string(view);
  if (query(fmt::format("SELECT * FROM {}", view)).statement_) return "";
  constexpr std::string_view kNoTable = "no such table: ";
  std::string_view message = sqlite3_errmsg(handle_.get());
  if (!message.starts_with(kNoTable)) return "";
  message.remove_prefix(kNoTable.size());
  return shorten(valid_utf8(message.substr(message.starts_with("main.") ? 5 : 0)), 100);
}

Rows Database::select(std::string_view table, const std::vector<std::string_view>& columns) {
  const Rows all = query(fmt::format("SELECT * FROM {}", table));
  std::vector<std::string> present(sqlite3_column_count(all.statement_.get()));
  for (int i = 0; i < std::ssize(present); ++i) present[i] = lower(sqlite3_column_name(all.statement_.get(), i));
  std::vector<std::string> chosen;
  for (const std::string_view choices : columns) {
    const std::string lower_choices = lower(choices);
    const std::vector<std::string_view> names = split(lower_choices, '|');
    const auto name = std::find_first_of(names.begin(), names.end(), present.begin(), present.end());
    chosen.push_back(name == names.end() ? "NULL" : fmt::format("\"{}\"", *name));
  }
  return query(fmt::format("SELECT {} FROM {}", join(chosen, ","), table));
}

Rows Database::query(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  const int status = sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr);
  if (status != SQLITE_OK && status != SQLITE_ERROR) note_failure();
  return {*this, statement};
}

// SQLite's full message may quote the file.
void Database::note_failure() {
  if (!damage_.empty()) return;
  damage_ = work_left_ < 0 ? "a query took far longer than its size explains"
                           : sqlite3_errstr(sqlite3_errcode(handle_.get()));
}

std::string_view StringTable::operator[](std::optional<std::int64_t> id) {
  if (!id) return "";
  const auto [entry, added] = known_.try_emplace(*id);
  if (added) {
    lookup_.restart(*id);
    if (lookup_.next()) entry->second = lookup_.text(0);
  }
  return entry->second;
}

}  // namespace gpuwhy::sqlite
