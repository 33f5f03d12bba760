#include "interpreter/index.h"

#include <algorithm>
#include <array>
#include <new>
#include <numeric>

#include "interpreter/data.h"
#include "interpreter/integer_ops.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;
using ir::Type;

enum Derivation : uint8_t {
  kOperation = 1,
  kFaults,
  kSum,
  kMultiple,
  kIota,
  kFresh,
  kChoice,
  kAny,
  kConfined,
  kRelayed
};

/// Offsets and bases this small can be added and subtracted freely.
constexpr Word kModest = Word{1} << 60;

TIRCHECK_LANE_LOOP std::pair<Word, Word> Extremes(const Word* words, int size) {
  Word least = words[0];
  Word greatest = words[0];
  for (int i = 0; i < size; ++i) {
    least = words[i] < least ? words[i] : least;
    greatest = words[i] > greatest ? words[i] : greatest;
  }
  return {least, greatest};
}

TIRCHECK_LANE_LOOP void Shift(const Word* source, int size, uint64_t amount, Word* target) {
  for (int i = 0; i < size; ++i) target[i] = static_cast<Word>(source[i] + amount);
}

Index Pack(uint64_t id, const Word* words, int size) {
  const auto [least, greatest] = Extremes(words, size);
  return {least, least == greatest ? PatternRef() : PatternRef(id, words, size, least, greatest)};
}

/// Recent results by the hash of their derivation. A newer one displaces an older one.
class Memo {
 public:
  struct Entry {
    uint64_t key = 0;
    Index result = {};
    Index faults = {};
  };

  /// `compute` fills the scratch array with `size` values, and says whether it marked any kFaulted.
  template <typename Compute>
  const Entry& Recall(uint64_t key, int size, Compute compute) {
    Entry& entry = entries_[key % kEntries];
    if (entry.key != key) Store(entry, key, size, compute(Scratch(0, size)));
    return entry;
  }

  Word* Scratch(int which, int size) {
    if (std::ssize(scratch_[which]) < size) scratch_[which].resize(size);
    return scratch_[which].data();
  }

  const Word* Expanded(int which, const Index& index, int size) {
    index.CopyTo(Scratch(which, size), size);
    return scratch_[which].data();
  }

  uint64_t FreshId() { return Mix(kFresh, ++fresh_); }

 private:
  static constexpr size_t kEntries = 4096;
  static constexpr int64_t kMaxWords = 2 << 20;

  void Store(Entry& entry, uint64_t key, int size, bool faulted) {
    words_ += size - entry.result.size();
    if (words_ > kMaxWords) {
      std::ranges::fill(entries_, Entry{});
      words_ = 0;
    }
    Word* values = scratch_[0].data();
    entry.faults = {};
    if (faulted) {
      Word* faults = Scratch(1, size);
      for (int i = 0; i < size; ++i) faults[i] = values[i] == kFaulted ? 1 : 0;
      std::replace(values, values + size, kFaulted, Word{0});
      entry.faults = Pack(Mix(kFaults, key), faults, size);
    }
    entry.key = key;
    entry.result = Pack(key, values, size);
  }

  std::vector<Entry> entries_{kEntries};
  std::array<std::vector<Word>, 3> scratch_;
  int64_t words_ = 0;
  uint64_t fresh_ = 0;
};

Memo& TheMemo() {
  static thread_local Memo memo;
  return memo;
}

uint64_t KeyOf(const Index& index) { return Mix(index.pattern.id(), index.base); }
uint64_t KeyOf(Type type) { return static_cast<uint64_t>(type.code) << 8 | type.bits; }
int CommonSize(int a, int b) { return a == b || b == 1 ? a : a == 1 ? b : std::lcm(a, b); }

const Memo::Entry& LaneByLane(const Operation& op, const Index& a, const Index& b) {
  Memo& memo = TheMemo();
  const int size = CommonSize(a.size(), b.size());
  const uint64_t what = static_cast<uint64_t>(op.kind) << 48 | static_cast<uint64_t>(op.builtin) << 40 |
                        KeyOf(op.result) << 20 | KeyOf(op.operand);
  return memo.Recall(Mix(kOperation, what, KeyOf(a), KeyOf(b)), size, [&](Word* result) {
    a.CopyTo(result, size);
    return op.kernel(op, result, memo.Expanded(1, b, size), nullptr, size);
  });
}

bool IsModest(const Index& index) { return index.base > -kModest && index.greatest() < kModest; }

/// The exact sum of modest operands.
Index Sum(const Index& a, const Index& b) {
  if (!a.pattern || !b.pattern) return {a.base + b.base, a.pattern ? a.pattern : b.pattern};
  Memo& memo = TheMemo();
  const int size = CommonSize(a.size(), b.size());
  const auto [first, second] = std::minmax({a.pattern->id, b.pattern->id});
  const Index& sum =
      memo.Recall(Mix(kSum, first, second), size,
                  [&](Word* result) {
                    static const Operation kWrappingAdd = Operation::Binary(kAdd, Type::UInt(64));
                    Spread(a.pattern->offsets(), a.size(), result, size);
                    Spread(b.pattern->offsets(), b.size(), memo.Scratch(1, size), size);
                    return kWrappingAdd.kernel(kWrappingAdd, result, memo.Scratch(1, size), nullptr, size);
                  })
          .result;
  return {a.base + b.base + sum.base, sum.pattern};
}

/// The exact product, if it is modest.
bool Multiply(const Index& a, Word factor, Index& result) {
  Word low = 0;
  Word high = 0;
  if (__builtin_mul_overflow(a.base, factor, &low) || __builtin_mul_overflow(a.greatest(), factor, &high)) return false;
  if (!IsModest({low}) || !IsModest({high})) return false;
  if (!a.pattern || factor == 0 || factor == 1) {
    result = {low, factor == 1 ? a.pattern : PatternRef()};
    return true;
  }
  const Index& multiple = TheMemo()
                              .Recall(Mix(kMultiple, a.pattern->id, factor), a.size(),
                                      [&](Word* words) {
                                        for (int i = 0; i < a.size(); ++i) words[i] = a.pattern->offsets()[i] * factor;
                                        return false;
                                      })
                              .result;
  result = {low + multiple.base, multiple.pattern};
  return true;
}

/// Floor division by a positive number. Taking whole multiples out of the base first lets iterations share a result.
Index DivideBy(bool quotient, const Index& a, Word divisor) {
  static const Operation kQuotient = Operation::Binary(kFloorDiv, Type::Int(64));
  static const Operation kRemainder = Operation::Binary(kFloorMod, Type::Int(64));
  const Word rest = (a.base % divisor + divisor) % divisor;
  const Word whole = (a.base - rest) / divisor;
  if (rest + (a.greatest() - a.base) < divisor) return quotient ? Index{whole} : Index{rest, a.pattern};
  Index result = LaneByLane(quotient ? kQuotient : kRemainder, {rest, a.pattern}, {divisor}).result;
  if (quotient) result.base += whole;
  return result;
}

/// Comparisons depend only on the difference of the bases, and often on no lane at all.
Index CompareRanges(const Operation& op, const Index& a, const Index& b) {
  Operation wide = op;
  wide.operand = Type::Int(64);
  const Word low = a.base - b.greatest();
  const Word high = a.greatest() - b.base;
  const Word at_low = *wide(low, 0);
  if (at_low == *wide(high, 0) && (low > 0 || high < 0 || at_low == *wide(0, 0))) return {at_low};
  return LaneByLane(wide, {a.base - b.base, a.pattern}, {0, b.pattern}).result;
}

/// The result over unbounded integers, where that is quicker to find than lane by lane. Operands are modest.
bool Shortcut(const Operation& op, const Index& a, const Index& b, Index& result) {
  const bool by_constant = b.is_uniform() && b.base > 0;
  const bool by_shift = b.is_uniform() && b.base >= 0 && b.base < std::min<int>(op.operand.bits, 60);
  const auto is = [&](Index value) {
    result = std::move(value);
    return true;
  };
  switch (op.kind) {
    case kAdd:
      return is(Sum(a, b));
    case kSub:
      return Multiply(b, -1, result) && is(Sum(a, result));
    case kMul:
      return b.is_uniform() ? Multiply(a, b.base, result) : a.is_uniform() && Multiply(b, a.base, result);
    case kDiv:
    case kMod:
      return by_constant && a.base >= 0 && is(DivideBy(op.kind == kDiv, a, b.base));
    case kFloorDiv:
    case kFloorMod:
      return by_constant && is(DivideBy(op.kind == kFloorDiv, a, b.base));
    case kLShift:
      return by_shift && Multiply(a, Word{1} << b.base, result);
    case kRShift:
      return by_shift && is(DivideBy(true, a, Word{1} << b.base));
    case kBitwiseAnd:
      return by_constant && (b.base & (b.base + 1)) == 0 && is(DivideBy(false, a, b.base + 1));
    case kMin:
    case kMax:
      if (a.greatest() <= b.base) return is(op.kind == kMin ? a : b);
      return b.greatest() <= a.base && is(op.kind == kMin ? b : a);
    case kCast:
      return is(a);
    default:
      return ir::IsComparison(op.kind) && is(CompareRanges(op, a, b));
  }
}

Index MaskOp(ir::ExprKind kind, const Index& a, const Index& b) {
  return LaneByLane(Operation::Binary(kind, Type::Bool()), a, b).result;
}

}  // namespace

PatternRef::PatternRef(uint64_t id, const Word* values, int size, Word least, Word greatest)
    : pattern_(new (::operator new(sizeof(Pattern) + size * sizeof(Word))) Pattern()) {
  pattern_->id = id;
  pattern_->size = size;
  pattern_->span = static_cast<uint64_t>(greatest) - least;
  pattern_->references_ = 1;
  Shift(values, size, -static_cast<uint64_t>(least), reinterpret_cast<Word*>(pattern_ + 1));
}

void PatternRef::Free() const { ::operator delete(pattern_); }

int Pattern::FindRun() const {
  int run = size;
  for (int i = 1; i < size && run > 1; ++i) {
    if (offsets()[i] - 1 != offsets()[i - 1]) run = std::gcd(run, i);
  }
  return run_ = run;
}

void Index::CopyTo(Word* words, int size) const {
  words[0] = base;
  if (pattern) Shift(pattern->offsets(), pattern->size, base, words);
  Spread(words, this->size(), words, size);
}

Index ApplyToLanes(const Operation& op, const Index& a, const Index& b, Index& result) {
  const bool as_they_look = op.operand.is_signed() || (a.base >= 0 && b.base >= 0);
  if (Index exact; as_they_look && IsModest(a) && IsModest(b) && Shortcut(op, a, b, exact)) {
    if (exact.base >= op.result.lowest() && (op.result.bits == 64 || exact.greatest() <= op.result.highest())) {
      result = std::move(exact);
      return {};
    }
  }
  const Memo::Entry& entry = LaneByLane(op, a, b);
  result = entry.result;
  return entry.faults;
}

Index Iota(int width, int count) {
  return TheMemo()
      .Recall(Mix(kIota, width, count), width * count,
              [&](Word* words) {
                for (ptrdiff_t lane = 0; lane < width; ++lane)
                  std::iota(words + lane * count, words + (lane + 1) * count, 0);
                return false;
              })
      .result;
}

Index FromWords(const Word* words, int size) {
  return size == 1 ? Index{words[0]} : Pack(TheMemo().FreshId(), words, size);
}

Index Choose(const Index& condition, const Index& a, const Index& b) {
  if (condition.is_uniform()) return condition.base != 0 ? a : b;
  Memo& memo = TheMemo();
  const int size = CommonSize(condition.size(), CommonSize(a.size(), b.size()));
  return memo
      .Recall(Mix(kChoice, KeyOf(condition), KeyOf(a), KeyOf(b)), size,
              [&](Word* result) {
                const Operation select = Operation::Select(Type::Int(64));
                condition.CopyTo(result, size);
                return select.kernel(select, result, memo.Expanded(1, a, size), memo.Expanded(2, b, size), size);
              })
      .result;
}

Index Both(const Index& a, const Index& b) {
  if (a.is_uniform() || b.is_uniform()) return a.Is(1) || b.Is(0) ? b : a;
  return MaskOp(kAnd, a, b);
}

Index Either(const Index& a, const Index& b) {
  if (a.is_uniform() || b.is_uniform()) return a.Is(0) || b.Is(1) ? b : a;
  return MaskOp(kOr, a, b);
}

Index Without(const Index& a, const Index& b) {
  if (b.is_uniform()) return b.base == 0 ? a : Index{0};
  return MaskOp(kGT, a, b);
}

Index AnyWithin(const Index& mask, int width) {
  if (mask.size() <= width) return mask;
  return TheMemo()
      .Recall(Mix(kAny, KeyOf(mask), width), width,
              [&](Word* result) {
                std::fill_n(result, width, 0);
                for (int64_t i = 0; i < mask.size(); ++i) result[i * width / mask.size()] |= mask.pattern->offsets()[i];
                return false;
              })
      .result;
}

int FirstLane(const Index& mask) {
  if (mask.is_uniform()) return 0;
  const Word* lanes = mask.pattern->offsets();
  return static_cast<int>(std::find(lanes, lanes + mask.size(), 1) - lanes);
}

Index Confine(const Index& values, const Index& mask) {
  if (values.is_uniform() || mask.is_uniform()) return values;
  Memo& memo = TheMemo();
  const int size = CommonSize(values.size(), mask.size());
  const Index& confined = memo.Recall(Mix(kConfined, values.pattern->id, mask.pattern->id), size,
                                      [&](Word* result) {
                                        Spread(values.pattern->offsets(), values.size(), result, size);
                                        const Word* active = memo.Expanded(1, mask, size);
                                        const Word stand_in = result[std::find(active, active + size, 1) - active];
                                        // Offsets are unsigned, and the memo orders values as signed.
                                        for (int i = 0; i < size; ++i)
                                          result[i] = (active[i] != 0 ? result[i] : stand_in) ^ INT64_MIN;
                                        return false;
                                      })
                              .result;
  return {static_cast<Word>(static_cast<uint64_t>(values.base) + (confined.base ^ INT64_MIN)), confined.pattern};
}

Index Relay(const Index& vector, int lanes, int from, int to) {
  if (from == to || vector.size() <= from) return vector;
  const Index& relayed =
      TheMemo()
          .Recall(Mix(kRelayed, vector.pattern->id, lanes, to), to * lanes,
                  [&](Word* result) {
                    for (int64_t i = 0; i < int64_t{to} * lanes; ++i) {
                      result[i] = vector.pattern->offsets()[i / lanes / (to / from) * lanes + i % lanes] ^ INT64_MIN;
                    }
                    return false;
                  })
          .result;
  return {vector.base, relayed.pattern};
}

}  // namespace tircheck::interpreter
