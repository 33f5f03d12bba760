// Hears the stores that one run makes to chosen cells.
#pragma once

#include <set>

#include "interpreter/store_listener.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

class History : public interpreter::StoreListener {
 public:
  struct Write {
    /// "B[1, 2]".
    std::string cell;
    std::string value;
    interpreter::Moment moment;
    int64_t serial;
    int64_t byte;
    /// How many stores the run had begun.
    int64_t time;

    /// "i = 0 reads A[1], which is 2; stores 4".
    Scene SceneIn(const Subject& subject) const;
  };

  /// Says of a store whether any lane of it may count, and then whether the one at a byte does.
  struct Filter {
    std::function<bool(const interpreter::Stored& stored, int64_t time)> concerns;
    std::function<bool(const interpreter::Stored& stored, int64_t byte, int64_t time)> takes;
  };
  /// For a cell of one of Inputs::storages.
  static Filter ToParameter(int storage, int64_t cell);

  /// Past `most` writes it keeps the first ones and the last.
  History(Filter filter, size_t most) : filter_(std::move(filter)), most_(most) {}

  void Restart() override;
  void Hear(const interpreter::Stored& stored) override;

  std::vector<Write> writes;
  int64_t count = 0;
  /// The names of all the internal buffers that were stored to.
  std::set<std::string> buffers;

 private:
  Filter filter_;
  size_t most_;
  int64_t time_ = 0;
  int64_t last_serial_ = -1;
};

}  // namespace tircheck::verifier
