#include "fuzz/campaign/database.h"

#include <sqlite3.h>

#include "ir/error.h"

namespace tircheck::fuzz {

Database::Database(std::string file) : path(std::move(file)) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  connection_.reset(connection, sqlite3_close_v2);
  if (status != SQLITE_OK) Fail();
  // The lock that the first transaction takes is then kept.
  Run("PRAGMA locking_mode = EXCLUSIVE");
}

void Database::Fail() const {
  const bool is_taken = sqlite3_errcode(connection_.get()) == SQLITE_BUSY;
  throw InputError(path + ": " +
                   (is_taken ? "another process is using the campaign" : sqlite3_errmsg(connection_.get())));
}

std::vector<Database::Row> Database::Run(const char* statement, const std::vector<Value>& values) {
  std::shared_ptr<sqlite3_stmt>& kept = prepared_[statement];
  sqlite3_stmt* query = kept.get();
  if (!query) {
    if (sqlite3_prepare_v2(connection_.get(), statement, -1, &query, nullptr) != SQLITE_OK) Fail();
    kept.reset(query, sqlite3_finalize);
  }
  sqlite3_reset(query);
  for (int i = 0; i < std::ssize(values); ++i) {
    const auto* text = std::get_if<std::string>(&values[i]);
    const int status = text ? sqlite3_bind_text64(query, i + 1, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8)
                            : sqlite3_bind_int64(query, i + 1, std::get<int64_t>(values[i]));
    if (status != SQLITE_OK) Fail();
  }
  std::vector<Row> rows;
  for (int status = sqlite3_step(query); status != SQLITE_DONE; status = sqlite3_step(query)) {
    if (status != SQLITE_ROW) Fail();
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(query); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(query, i));
      row.emplace_back(text ? text : "");
    }
  }
  return rows;
}

void Database::Atomically(const std::function<void()>& work) {
  Run("BEGIN EXCLUSIVE");
  try {
    work();
    Run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace tircheck::fuzz
