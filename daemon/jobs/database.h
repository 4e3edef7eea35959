#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace tflpipe::daemon {

/// A connection to an SQLite file. Every failure is a FileError.
class Database {
 public:
  enum class Access : std::uint8_t { Read, Write };
  using Parameter = std::variant<std::int64_t, std::string_view>;

  /// Yields the columns of one row, from left to right.
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::int64_t integer();
    std::string text();

   private:
    sqlite3_stmt* statement_;
    int column_ = 0;
  };

  Database(std::string path, Access access);

  const std::string& path() const { return path_; }
  /// Sets a journal that works on the file system that holds the file.
  void choose_journal();
  /// Runs one statement.
  void execute(const std::string& sql, std::initializer_list<Parameter> parameters = {},
               const std::function<void(Row&)>& each_row = {});
  void run_script(const char* statements);
  std::int64_t integer(const std::string& sql);
  /// Rolls back if `body` throws.
  void in_transaction(const std::function<void()>& body);

 private:
  void check(int code) const;

  std::string path_;
  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace tflpipe::daemon
