#include "jobs/database.h"

#include <sqlite3.h>

#include "support/files/descriptor.h"
#include "system/file_systems.h"

namespace tflpipe::daemon {

std::int64_t Database::Row::integer() { return sqlite3_column_int64(statement_, column_++); }

std::string Database::Row::text() {
  const auto* letters = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column_++));
  return letters == nullptr ? "" : letters;
}

Database::Database(std::string path, Access access)
    : path_(std::move(path)), access_(access), connection_(nullptr, sqlite3_close) {
  const int flags = access == Access::Read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path_.c_str(), &connection, flags, nullptr);
  connection_.reset(connection);
  check(code);
  check(sqlite3_busy_timeout(connection, 2000));
  // A user who may not write in the folder can only read the database while its log files exist.
  int keeps_log = is_on_network(path_) ? 0 : 1;
  check(sqlite3_file_control(connection, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps_log));
}

void Database::choose_journal() {
  // A write-ahead log needs memory that all readers share, which those on other machines do not. With one, a power cut
  // may lose the last records but never spoils the file, and a lost record only costs a second run.
  run_script(is_on_network(path_) ? "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL"
                                  : "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
}

void Database::execute(const std::string& sql, std::initializer_list<Parameter> parameters,
                       const std::function<void(Row&)>& each_row) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> finalizer(statement, sqlite3_finalize);
  int index = 0;
  for (const Parameter& parameter : parameters) {
    const auto* text = std::get_if<std::string_view>(&parameter);
    check(text != nullptr ? sqlite3_bind_text(statement, ++index, text->data(), static_cast<int>(text->size()), nullptr)
                          : sqlite3_bind_int64(statement, ++index, std::get<std::int64_t>(parameter)));
  }
  int code = sqlite3_step(statement);
  for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
    Row row(statement);
    if (each_row) each_row(row);
  }
  check(code);
}

void Database::run_script(const char* statements) {
  check(sqlite3_exec(connection_.get(), statements, nullptr, nullptr, nullptr));
}

std::int64_t Database::integer(const std::string& sql) {
  std::int64_t value = 0;
  execute(sql, {}, [&](Row& row) { value = row.integer(); });
  return value;
}

void Database::in_transaction(const std::function<void()>& body) {
  execute("BEGIN");
  try {
    body();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  std::string reason = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) reason += "; remove its folder to run every job afresh";
  throw files::FileError(access_ == Access::Read ? "read" : "write", path_, reason);
}

}  // namespace tflpipe::daemon
