// The values of an integer expression that depends on no data: loop variables, addresses, guards and pointers.
//
// An Index is a base that all lanes share plus a pattern of offsets. From one iteration of a serial loop to the next
// usually only bases change, and operations on patterns are remembered. So an address, its bounds check and its
// overflow check cost the same for a thousand lanes as for one.
#pragma once

#include <utility>
#include <vector>

#include "interpreter/operation.h"

namespace tircheck::interpreter {

/// Immutable offsets, not all equal, whose least is 0. As in Data, each may stand for a run of lanes.
class Pattern {
 public:
  /// Patterns with one id have the same offsets. It is a hash of how the pattern was derived.
  uint64_t id;
  int size;
  /// The greatest offset.
  uint64_t span;

  const Word* offsets() const { return reinterpret_cast<const Word*>(this + 1); }
  /// A length that cuts the offsets into runs of consecutive numbers.
  int run() const { return run_ != 0 ? run_ : FindRun(); }

 private:
  friend class PatternRef;
  int FindRun() const;

  mutable int references_;
  mutable int run_;
};

/// Counts references without atomics: patterns never leave their thread.
class PatternRef {
 public:
  PatternRef() = default;
  /// `values` less `least`.
  PatternRef(uint64_t id, const Word* values, int size, Word least, Word greatest);
  PatternRef(const PatternRef& other) : pattern_(other.pattern_) { Retain(); }
  PatternRef(PatternRef&& other) noexcept : pattern_(std::exchange(other.pattern_, nullptr)) {}
  PatternRef& operator=(const PatternRef& other) {
    if (this != &other && pattern_ != other.pattern_) {
      other.Retain();
      Release();
      pattern_ = other.pattern_;
    }
    return *this;
  }
  PatternRef& operator=(PatternRef&& other) noexcept {
    std::swap(pattern_, other.pattern_);
    return *this;
  }
  ~PatternRef() { Release(); }

  explicit operator bool() const { return pattern_ != nullptr; }
  const Pattern* operator->() const { return pattern_; }
  uint64_t id() const { return pattern_ ? pattern_->id : 0; }
  void Reset() {
    Release();
    pattern_ = nullptr;
  }

 private:
  void Retain() const {
    if (pattern_) ++pattern_->references_;
  }
  void Release() const {
    if (pattern_ && --pattern_->references_ == 0) Free();
  }
  void Free() const;

  Pattern* pattern_ = nullptr;
};

struct Index {
  /// The least value.
  Word base = 0;
  PatternRef pattern = {};

  bool is_uniform() const { return !pattern; }
  bool Is(Word value) const { return !pattern && base == value; }
  int size() const { return pattern ? pattern->size : 1; }
  Word greatest() const { return pattern ? static_cast<Word>(base + pattern->span) : base; }
  /// For one of `width` lanes.
  Word At(int64_t lane, int64_t width) const {
    return pattern ? static_cast<Word>(base + static_cast<uint64_t>(pattern->offsets()[lane * pattern->size / width]))
                   : base;
  }
  void Set(Word value) {
    base = value;
    pattern.Reset();
  }
  /// Writes the values of `size` lanes, a multiple of its own size.
  void CopyTo(Word* words, int size) const;
};

/// Applies a binary operation, a cast or a call to all lanes. Returns the lanes where it is undefined, as 0 or 1.
/// `result` may be an operand.
Index ApplyToLanes(const Operation& op, const Index& a, const Index& b, Index& result);

/// 0, 1, ... `count - 1`, within each of `width` lanes.
Index Iota(int width, int count);
Index FromWords(const Word* words, int size);
Index Choose(const Index& condition, const Index& a, const Index& b);

// On masks, whose lanes are 0 or 1.
Index Both(const Index& a, const Index& b);
Index Either(const Index& a, const Index& b);
Index Without(const Index& a, const Index& b);
/// For each of `width` lanes, whether any of the lanes that it was split into is set.
Index AnyWithin(const Index& mask, int width);
/// The first set lane, out of the mask's size.
int FirstLane(const Index& mask);

/// `values` with each lane outside the mask, which is not empty, set to the value of one inside it.
Index Confine(const Index& values, const Index& mask);
/// A vector of `lanes` that was computed for `from` lanes, for use by `to` of them.
Index Relay(const Index& vector, int lanes, int from, int to);

}  // namespace tircheck::interpreter
