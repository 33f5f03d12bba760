#include "smt/boxes.h"

#include <algorithm>
#include <functional>

#include "ir/visitor.h"
#include "smt/polynomial.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;
using ir::Expr;

/// An end beyond kLarge is no bound at all.
constexpr int64_t kLarge = int64_t{1} << 31;
constexpr int64_t kEndless = INT64_MAX;
constexpr int kMostBoxes = 2000;

struct Interval {
  int64_t low = -kEndless;
  int64_t high = kEndless;

  bool is_small() const { return low >= -kLarge && high < kLarge; }
  bool is_true() const { return low > 0; }
  bool is_false() const { return low == 0 && high == 0; }
};

Interval Hull(std::initializer_list<int64_t> ends) {
  const Interval hull{std::min(ends), std::max(ends)};
  return hull.is_small() ? hull : Interval{};
}

Interval Truth(bool is_sure, bool is_ruled_out) { return {is_sure ? 1 : 0, is_ruled_out ? 0 : 1}; }
Interval Negation(Interval a) { return Truth(a.is_false(), a.is_true()); }

Interval Divide(ir::ExprKind kind, Interval a, int64_t b) {
  const bool floors = kind == kFloorDiv || kind == kFloorMod;
  const auto quotient = [&](int64_t end) { return floors ? FloorDiv(end, b) : end / b; };
  if (kind == kDiv || kind == kFloorDiv) return a.is_small() ? Hull({quotient(a.low), quotient(a.high)}) : Interval{};
  if (a.is_small() && quotient(a.low) == quotient(a.high))
    return {a.low - b * quotient(a.low), a.high - b * quotient(a.low)};
  const int64_t most = std::abs(b) - 1;
  return {floors && b > 0 ? 0 : -most, floors && b < 0 ? 0 : most};
}

class Box {
 public:
  void Add(const Expr& expr, const std::vector<ir::Var>& but = {}) {
    ir::ForEachExpr(expr, [&](const Expr& part) {
      if (part->kind == kVar && part->type.traps() && !Find(part) && !std::ranges::contains(but, part))
        ranges_.emplace_back(part.get(), Interval{});
    });
  }

  Interval Of(const Expr& expr) {
    const std::vector<Expr>& in = expr->operands;
    if (!expr->type.is_scalar() || !(expr->type.traps() || expr->type.is_bool())) return {};
    const Interval anything = expr->type.is_bool() ? Interval{0, 1} : Interval{};
    switch (expr->kind) {
      case kIntImm:
        return Hull({*ir::AsInt(expr)});
      case kVar:
        return Find(expr) ? *Find(expr) : anything;
      case kNot:
        return Negation(Of(in[0]));
      case kCast: {
        const Interval value = Of(in[0]);
        return expr->type.is_bool() || !value.is_small() ? anything : value;
      }
      default:
        return ir::IsBinary(expr->kind) ? OfBinary(*expr, anything) : anything;
    }
  }

  /// Takes in what a fact says about one variable. Returns false if no point is left.
  bool Narrow(const Expr& fact) {
    if (fact->kind == kAnd) return Narrow(fact->operands[0]) && Narrow(fact->operands[1]);
    if (fact->kind != kGE && fact->kind != kLT) return true;
    const Expr& left = fact->operands[0];
    const bool is_distance = left->kind == kSub;
    Interval* range = Find(is_distance ? left->operands[0] : left);
    const Interval bound = Of(fact->operands[1]);
    const Interval start = is_distance ? Of(left->operands[1]) : Interval{0, 0};
    if (!range || !bound.is_small() || !start.is_small()) return true;
    if (fact->kind == kGE) range->low = std::max(range->low, bound.low + start.low);
    if (fact->kind == kLT) range->high = std::min(range->high, bound.high + start.high - 1);
    return range->low <= range->high;
  }

  /// Halves the first variable that has a few values. Returns the other half, if there is such a variable.
  std::optional<Box> Split() {
    for (size_t i = 0; i < ranges_.size(); ++i) {
      Interval& range = ranges_[i].second;
      if (range.low == range.high || !range.is_small()) continue;
      Box upper = *this;
      range.high = range.low + (range.high - range.low) / 2;
      upper.ranges_[i].second.low = range.high + 1;
      return upper;
    }
    return std::nullopt;
  }

  bool is_point() const {
    return std::ranges::all_of(ranges_, [](const auto& entry) { return entry.second.low == entry.second.high; });
  }
  bool is_small() const {
    return std::ranges::all_of(ranges_, [](const auto& entry) { return entry.second.is_small(); });
  }

 private:
  Interval* Find(const Expr& expr) {
    for (auto& [var, range] : ranges_) {
      if (var == expr.get()) return &range;
    }
    return nullptr;
  }

  Interval OfBinary(const ir::ExprNode& expr, Interval anything) {
    const Interval a = Of(expr.operands[0]);
    if (expr.kind == kAnd && a.is_false()) return a;
    if (expr.kind == kOr && a.is_true()) return a;
    const Interval b = Of(expr.operands[1]);
    const bool are_small = a.is_small() && b.is_small();
    const Interval equal = Truth(a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
    // clang-format off
    switch (expr.kind) {
      case kAnd: return Truth(a.is_true() && b.is_true(), b.is_false());
      case kOr: return Truth(b.is_true(), a.is_false() && b.is_false());
      case kEQ: return equal;
      case kNE: return Negation(equal);
      case kLT: return Truth(a.high < b.low, a.low >= b.high);
      case kGE: return Truth(a.low >= b.high, a.high < b.low);
      case kGT: return Truth(b.high < a.low, b.low >= a.high);
      case kLE: return Truth(b.low >= a.high, b.high < a.low);
      default: break;
    }
    if (expr.type.is_bool()) return anything;
    switch (expr.kind) {
      case kMin: return {std::min(a.low, b.low), std::min(a.high, b.high)};
      case kMax: return {std::max(a.low, b.low), std::max(a.high, b.high)};
      case kAdd: return are_small ? Hull({a.low + b.low, a.high + b.high}) : anything;
      case kSub: return are_small ? Hull({a.low - b.high, a.high - b.low}) : anything;
      case kMul: return are_small ? Hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high}) : anything;
      case kDiv: case kMod: case kFloorDiv: case kFloorMod:
        return b.low == b.high && b.low != 0 ? Divide(expr.kind, a, b.low) : anything;
      default: return anything;
    }
    // clang-format on
  }

  std::vector<std::pair<const ir::ExprNode*, Interval>> ranges_;
};

class Search {
 public:
  /// Whether `holds` says so of every part of the box in which the facts may be true. For a part that is no point it
  /// may say nothing.
  std::optional<bool> ForAll(Box box, const std::vector<Expr>& facts,
                             const std::function<std::optional<bool>(Box&)>& holds) {
    if (++boxes_ > kMostBoxes) return std::nullopt;
    bool are_sure = true;
    for (const Expr& fact : facts) {
      if (!box.Narrow(fact)) return true;
    }
    for (const Expr& fact : facts) {
      const Interval truth = box.Of(fact);
      if (truth.is_false()) return true;
      are_sure &= truth.is_true();
    }
    const std::optional<bool> answer = holds(box);
    if (answer == true || (answer && are_sure)) return answer;
    const std::optional<Box> upper = box.is_small() ? box.Split() : std::nullopt;
    if (!upper) return std::nullopt;
    const std::optional<bool> lower = ForAll(std::move(box), facts, holds);
    return lower == true ? ForAll(*upper, facts, holds) : lower;
  }

 private:
  int boxes_ = 0;
};

}  // namespace

std::optional<bool> FollowsInBoxes(const std::vector<Expr>& facts, const Expr& goal) {
  Box whole;
  for (const Expr& fact : facts) whole.Add(fact);
  whole.Add(goal);
  return Search().ForAll(whole, facts, [&](Box& box) {
    const Interval truth = box.Of(goal);
    return truth.low == truth.high ? std::optional(truth.is_true()) : std::nullopt;
  });
}

std::optional<bool> SomeHoldsInBoxes(const std::vector<Expr>& facts, const std::vector<ir::Var>& chosen,
                                     const std::vector<std::vector<Expr>>& choices) {
  Box whole;
  for (const Expr& fact : facts) whole.Add(fact);
  for (const std::vector<Expr>& conditions : choices) {
    for (const Expr& condition : conditions) whole.Add(condition, chosen);
  }
  Search search;
  return search.ForAll(whole, facts, [&](Box& point) -> std::optional<bool> {
    if (!point.is_point()) return std::nullopt;
    for (const std::vector<Expr>& conditions : choices) {
      Box inner = point;
      for (const Expr& condition : conditions) inner.Add(condition);
      const std::optional<bool> never =
          search.ForAll(inner, conditions, [](Box& /*box*/) { return std::optional(false); });
      if (never != true) return never ? std::optional(true) : std::nullopt;
    }
    return false;
  });
}

}  // namespace tircheck::smt
