// The types in which a value was rounded, and in which it was summed. Each is a field with one bit for each precision,
// narrowest first.
#pragma once

#include "interpreter/word.h"

namespace tircheck::interpreter {

constexpr int kRoundedShift = 0;
constexpr int kSummedShift = 8;
constexpr Word kPrecisions = 0xffff;

constexpr Word PrecisionBit(ir::Type type) {
  return Word{1} << (type.bits == 8                       ? 0
                     : type.code == ir::TypeCode::kBFloat ? 1
                     : type.bits == 16                    ? 2
                     : type.bits == 32                    ? 3
                                                          : 4);
}

constexpr Word Field(Word history, int shift) { return history >> shift & 0xff; }

/// Whether a value of this type has lost precision from one history to the other.
constexpr bool IsNarrower(ir::Type type, Word before, Word after) {
  const Word allowed = Field(before, kRoundedShift) | (type.is_float() ? PrecisionBit(type) : 0);
  const auto narrower = [](Word used, Word limit) { return used != 0 && (used & -used) < (limit & -limit); };
  return narrower(Field(after, kRoundedShift), allowed) ||
         narrower(Field(after, kSummedShift), Field(before, kSummedShift));
}

}  // namespace tircheck::interpreter
