// A concrete value in 64 bits. An integer is extended according to its sign, a bool is 0 or 1, and a float of any
// type is held as a double.
#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "ir/type.h"

// Loops over lanes are compiled for AVX2 too, and the loader picks.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TIRCHECK_LANE_LOOP __attribute__((target_clones("avx2", "default"), optimize("O3")))
// The same for loops over short runs, which the compiler's own vectorization would only slow down.
#define TIRCHECK_COPY_LOOP \
  __attribute__((target_clones("avx2", "default"), optimize("no-tree-loop-distribute-patterns")))
#else
#define TIRCHECK_LANE_LOOP
#define TIRCHECK_COPY_LOOP
#endif

namespace tircheck::interpreter {

using Word = int64_t;
using Quad = Word __attribute__((vector_size(4 * sizeof(Word))));

// Poison travels in place of the value, so that checking initialisation costs no second array. The patterns are
// signalling NaNs that no narrower type can produce. Only a 64-bit datum could collide, with a chance of 2^-62.
constexpr Word kUninitialized = 0x7ff4'b1d3'59c7'0a6c;
/// The value of `undef()`. Unlike uninitialised memory it may be stored in a parameter, where it means "anything".
constexpr Word kUndef = kUninitialized | 1;
/// Marks, for a moment, a lane in which an operation is undefined.
constexpr Word kFaulted = kUninitialized | 2;

constexpr bool IsPoison(Word word) { return (word | 1) == kUndef; }
constexpr double ToReal(Word word) { return std::bit_cast<double>(word); }
constexpr Word FromReal(double real) { return std::bit_cast<Word>(real); }

/// Keeps the low bits that an integer type holds.
constexpr Word Wrap(ir::Type type, Word word) {
  if (type.is_bool()) return word & 1;
  const int unused = 64 - type.bits;
  const auto shifted = static_cast<uint64_t>(word) << unused;
  return type.is_signed() ? static_cast<Word>(shifted) >> unused : static_cast<Word>(shifted >> unused);
}

/// To and from the bits that a type has in memory.
uint64_t ToBits(ir::Type type, Word word);
Word FromBits(ir::Type type, uint64_t bits);
/// The value of `type` nearest to a number. An integer type wraps.
Word FromNumber(ir::Type type, double number);
double ToNumber(ir::Type type, Word word);
std::string Show(ir::Type type, Word word);

/// Mixes two words well enough to stand for them as a key.
constexpr uint64_t Mix(uint64_t a, uint64_t b) {
  const auto fold = [](uint64_t x, uint64_t y) {
    const unsigned __int128 product = static_cast<unsigned __int128>(x) * y;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  return fold(fold(a ^ 0x2d35'8dcc'aa6c'78a5, 0x8bb8'4b93'962e'acc9) ^ b, 0x4b33'a62e'd433'd4a3);
}

template <typename... Rest>
constexpr uint64_t Mix(uint64_t a, uint64_t b, uint64_t c, Rest... rest) {
  return Mix(Mix(a, b), c, rest...);
}

}  // namespace tircheck::interpreter
