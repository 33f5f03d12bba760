#include "verifier/concrete/contents.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "interpreter/operation.h"
#include "ir/float_format.h"
#include "verifier/options.h"

namespace tircheck::verifier {
namespace {

using interpreter::FromReal;
using interpreter::Mix;
using ir::Type;

/// In [0, count), from the high half of a hash.
int64_t Below(uint64_t hash, int64_t count) {
  return static_cast<int64_t>(static_cast<unsigned __int128>(hash) * count >> 64);
}
double Fraction(uint64_t hash) { return static_cast<double>(hash >> 11) * 0x1p-53; }

class Generator {
 public:
  Generator(const Contents& contents, Type type, int64_t cells)
      : contents_(contents), type_(type), cells_(std::max<int64_t>(cells, 1)) {}

  /// A double that is then rounded to the type, or an int64 that is then wrapped. A constant `style` is compiled in.
  [[gnu::always_inline]] Word operator()(Style style, int64_t cell) const {
    const uint64_t hash = Mix(contents_.seed, cell);
    const bool is_negative = (hash & static_cast<uint64_t>(has_sign_)) != 0;
    const int64_t span = std::max<int64_t>(contents_.high - contents_.low, 1);
    switch (style) {
      case Style::kSmall:
        return Whole((1 - 2 * Word{is_negative}) * (1 + Below(hash, type_.is_bool() ? 2 : 9)));
      case Style::kRandom:
        if (is_float_) return FromReal(4 * Fraction(hash) - 2);
        return type_.traps() ? Below(hash, 2001) - 1000 : static_cast<Word>(hash);
      case Style::kNegative:
        return is_float_ ? FromReal(-0.125 - 4 * Fraction(hash)) : -1 - Below(hash, 100);
      case Style::kPositive:
        return is_float_ ? FromReal(0.125 + 4 * Fraction(hash)) : 1 + Below(hash, 100);
      case Style::kConstants:
        return NearConstant(hash);
      case Style::kSparse:
        return Whole((hash & 6) != 0 ? 0 : (is_negative ? -1 : 1) * (1 + Below(hash, 2)));
      case Style::kBoundary:
        // Chance alone seldom puts a NaN in a small buffer.
        if (is_float_ && contents_.has_non_finite && cell == 0 && (hash >> 40 & 3) != 0) return FromReal(std::nan(""));
        return is_float_ ? BoundaryFloat(hash, is_negative ? -1 : 1) : BoundaryInteger(hash);
      case Style::kUniform:
        return Whole(contents_.low + Below(hash, span));
      case Style::kAscending:
        return Whole(contents_.low +
                     static_cast<int64_t>(__int128{std::clamp<int64_t>(cell, 0, cells_ - 1)} * span / cells_));
      case Style::kShuffled:
        return Whole(contents_.low + Shuffled(cell, span));
      case Style::kCounting:
        return Whole(std::abs(cell) % (type_.bits == 8 ? 8 : 100) + 1);
      default:
        return 0;
    }
  }

 private:
  Word Whole(int64_t value) const { return is_float_ ? FromReal(static_cast<double>(value)) : value; }

  int64_t Shuffled(int64_t cell, int64_t span) const {
    int64_t step = 1 + Below(Mix(contents_.seed, span), span);
    while (std::gcd(step, span) != 1) ++step;
    return static_cast<int64_t>((__int128{std::abs(cell)} * step + contents_.seed % span) % span);
  }

  Word NearConstant(uint64_t hash) const {
    const long double exact = (*contents_.constants)[Below(hash, std::ssize(*contents_.constants))];
    // Half are the constant itself.
    const int side = (hash & 1) == 0 ? 0 : (hash & 2) == 0 ? 1 : -1;
    if (!is_float_) return static_cast<Word>(static_cast<__int128>(std::clamp(exact, -0x1p64L, 0x1p64L)) + side);
    const auto constant = static_cast<double>(exact);
    const ir::FloatFormat& format = ir::FormatOf(type_);
    return FromReal(
        constant +
        side * ((hash & 4) == 0 ? 1 : std::max(std::abs(constant) * 1.5 * format.unit_roundoff(), format.smallest())));
  }

  Word BoundaryInteger(uint64_t hash) const {
    const auto power = static_cast<Word>(uint64_t{1} << (hash >> 8) % type_.bits);
    const std::array<Word, 10> choices{0,
                                       1,
                                       -1,
                                       type_.lowest(),
                                       type_.highest(),
                                       power,
                                       static_cast<Word>(1 - static_cast<uint64_t>(power)),
                                       power - (power > 0 ? 1 : 0),
                                       static_cast<Word>(Mix(hash, 1)),
                                       static_cast<Word>(Mix(hash, 1)) >> (hash >> 16) % 64};
    return choices[Below(hash, choices.size())];
  }

  Word BoundaryFloat(uint64_t hash, double sign) const {
    const ir::FloatFormat& format = ir::FormatOf(type_);
    const double any = format.Decode(Mix(hash, 1));
    const std::array choices{0.0,
                             1.0,
                             format.smallest(),
                             format.largest,
                             static_cast<double>(hash >> 8 & 7) + 0.5,
                             std::isfinite(any) ? any : 2.0,
                             std::ldexp(1 + Fraction(Mix(hash, 2)), static_cast<int>(hash >> 8 & 31) - 12),
                             std::ldexp(1.0, static_cast<int>(hash >> 8 & 31)),
                             HUGE_VAL,
                             std::nan("")};
    return FromReal(sign * choices[Below(hash, std::ssize(choices) - (contents_.has_non_finite ? 0 : 2))]);
  }

  const Contents& contents_;
  Type type_;
  bool is_float_ = type_.is_float();
  bool has_sign_ = is_float_ || type_.is_signed();
  int64_t cells_;
};

}  // namespace

void Contents::Fill(Type type, int64_t cells, int64_t first, int64_t count, Word* words) const {
  const Generator generate(*this, type, cells);
  // Every pair gets the first two, so they have loops of their own.
  for (int64_t i = 0; style == Style::kSmall && i < count; ++i) words[i] = generate(Style::kSmall, first + i);
  for (int64_t i = 0; style == Style::kRandom && i < count; ++i) words[i] = generate(Style::kRandom, first + i);
  for (int64_t i = 0; style > Style::kRandom && i < count; ++i) words[i] = generate(style, first + i);
  for (const auto& [start, stop] : cleared) {
    for (int64_t cell = std::max(start, first); cell < std::min(stop, first + count); ++cell) words[cell - first] = 0;
  }
  const auto convert = interpreter::Operation::Cast(type, type.is_float() ? Type::Float(64) : Type::Int(64));
  if (type.is_bool()) std::transform(words, words + count, words, [](Word word) { return word & 1; });
  convert.kernel(convert, words, nullptr, nullptr, static_cast<int>(count));
  for (auto it = overrides.lower_bound(first); it != overrides.end() && it->first < first + count; ++it)
    words[it->first - first] = it->second;
  const bool may_overflow = type.bits < 32 || style == Style::kConstants || style == Style::kBoundary;
  for (int64_t i = 0; type.is_float() && may_overflow && !has_non_finite && i < count; ++i) {
    if (!std::isfinite(interpreter::ToReal(words[i]))) words[i] = FromReal(1);
  }
  for (int64_t i = 0; is_modest && type.is_integer() && i < count; ++i) {
    words[i] = type.is_signed() ? words[i] % (kModestInteger + 1)
                                : static_cast<Word>(static_cast<uint64_t>(words[i]) % (kModestInteger + 1));
  }
}

Word Contents::Draw(Type type) const {
  Word word = 0;
  Fill(type, 1, 0, 1, &word);
  return word;
}

}  // namespace tircheck::verifier
