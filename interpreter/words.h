#pragma once

#include <memory>

#include "interpreter/word.h"

namespace tircheck::interpreter {

/// Uninitialised words that start on a cache line. Large blocks are kept for the next run, up to 384 MiB in a process,
/// since malloc would give them back to the system and each of their pages would have to be faulted in again.
class Words {
 public:
  Words() = default;
  explicit Words(int64_t count);

  Word* get() const { return aligned_; }
  Word& operator[](int64_t i) const { return aligned_[i]; }

 private:
  struct GiveBack {
    int64_t count;
    void operator()(Word* block) const;
  };

  std::unique_ptr<Word, GiveBack> owned_;
  Word* aligned_ = nullptr;
};

}  // namespace tircheck::interpreter
