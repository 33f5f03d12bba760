// A SQLite file that one process has to itself. Each function throws InputError.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace tircheck::fuzz {

class Database {
 public:
  /// It makes the file if there is none.
  explicit Database(std::string path);

  using Value = std::variant<int64_t, std::string>;
  /// Every value as text.
  using Row = std::vector<std::string>;

  /// One statement, with a value for each `?`.
  std::vector<Row> Run(const char* statement, const std::vector<Value>& values = {});
  /// All of what `work` does is on the disk afterwards, or none of it.
  void Atomically(const std::function<void()>& work);

  const std::string path;

 private:
  [[noreturn]] void Fail() const;

  std::shared_ptr<sqlite3> connection_;
  std::map<std::string, std::shared_ptr<sqlite3_stmt>, std::less<>> prepared_;
};

}  // namespace tircheck::fuzz
