// A profiler's SQLite file, opened so that nothing is written beside it and no view in it can run for ever.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/core/input.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace gpuwhy::sqlite {

class Database;

// The rows of a query. Damage ends them early and is noted in the database.
class Rows {
 public:
  bool next();
  std::optional<std::int64_t> integer(int column) const {
    const std::int64_t value = integer_or_zero(column);
    return value != 0 || is_number(column) ? std::optional(value) : std::nullopt;
  }
  std::int64_t integer_or_zero(int column) const;
  std::optional<double> number(int column) const;
  std::string_view text(int column) const;  // valid until `next`

  // Runs the query again, with this for its parameter.
  void restart(std::int64_t parameter);

 private:
  friend class Database;
  Rows(Database& database, sqlite3_stmt* statement);
  bool is_number(int column) const;

  Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;  // null if there is nothing to read
};

class Database {
 public:
  explicit Database(Input& input);  // throws Error
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  // Runs `read` on a connection of its own, while this thread runs `meanwhile`.
  void read_beside(const std::function<void(Database&)>& read, const std::function<void()>& meanwhile);

  const std::string& name() const { return input_.name(); }
  bool has(std::string_view table) const;  // or a view
  // What keeps a view from being read: its own name if it is missing, or that of a table under it. Empty if nothing.
  std::string missing_for(std::string_view view);

  // A missing table has no rows, and a missing column is null. "a|b" is the first of those columns that exists.
  Rows select(std::string_view table, const std::vector<std::string_view>& columns);
  // No rows if it names something that is missing.
  Rows query(const std::string& sql);

  // Why some rows could not be read; empty if all could.
  const std::string& damage() const { return damage_; }

 private:
  friend class Rows;
  void note_failure();

  Input& input_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::vector<std::string> tables_;  // in lower case
  std::int64_t work_left_ = 0;
  std::string damage_;
};

// Looks strings up one by one, so that the environment stored among them is never read.
class StringTable {
 public:
  // `lookup` selects the text for the id that is its parameter.
  explicit StringTable(Rows lookup) : lookup_(std::move(lookup)) {}

  std::string_view operator[](std::optional<std::int64_t> id);  // empty if there is none

 private:
  Rows lookup_;
  std::unordered_map<std::int64_t, std::string> known_;
};

}  // namespace gpuwhy::sqlite
