// A word that stands for a value which depends on the inputs: 60 bits of hash under a tag.
//
// It travels in place of the value, so that memory, lanes and races treat it as they treat any other word. A constant
// that happens to bear the tag, a float64 below -2^513 or an int64 near -2^61, makes a symbolic run give up.
#pragma once

#include <stdexcept>

#include "interpreter/word.h"

namespace tircheck::interpreter {

constexpr uint64_t kSymbolBits = (uint64_t{1} << 60) - 1;
constexpr Word kFirstSymbol = static_cast<Word>(uint64_t{0xe} << 60);
constexpr Word kLastSymbol = kFirstSymbol | static_cast<Word>(kSymbolBits);

constexpr bool IsSymbol(Word word) { return static_cast<uint64_t>(word) >> 60 == 0xe; }
constexpr Word ToSymbol(uint64_t hash) { return kFirstSymbol | static_cast<Word>(hash & kSymbolBits); }

/// A symbolic run met something that needs the value itself, which the message names.
class NeedsValue : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tircheck::interpreter
