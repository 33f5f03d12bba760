// The operations of a symbolic run that some input may leave undefined: a sum that may overflow, a division by data.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace tircheck::interpreter {

class Risks {
 public:
  /// The guard of an operation that runs on every input.
  static constexpr uint64_t kAlways = 0;

  /// `guard` is a hash of the choices under which it runs. Throws LimitReached.
  void Add(uint64_t operation, uint64_t guard);
  /// Whether `before` runs each of these whenever this run does, so that they are defined wherever it is.
  bool AreAmong(Risks& before);

 private:
  std::vector<uint64_t> certain_;
  std::vector<std::pair<uint64_t, uint64_t>> guarded_;
};

}  // namespace tircheck::interpreter
