#include "verifier/concrete/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "ir/text.h"

namespace tircheck::verifier {
namespace {

using interpreter::Agreement;
using interpreter::Allocation;
using interpreter::BoundedDomain;
using interpreter::ExternalCall;
using interpreter::FaultKind;
using interpreter::kUndef;
using interpreter::Outcome;
using interpreter::TracedArgument;
using Status = Finding::Status;

constexpr size_t kMostListedCells = size_t{3} << 17;

class Comparison {
 public:
  Comparison(Outcome& before, Outcome& after, interpreter::FloatMode mode)
      : before_(before), after_(after), mode_(mode), bounds_(mode) {}

  Finding Run(const Contract& contract) {
    tolerance_ = contract.tolerance;
    Finding finding = Faults(contract);
    if (finding.status == Status::kAgree && !is_sample_) finding = Calls();
    if (finding.status == Status::kAgree) finding = Values();
    if (const auto& fault = after_.mislaunched; finding.status == Status::kAgree && fault && !before_.mislaunched)
      finding = {Status::kDiffer, fault->kind, "", fault};
    finding.compared = compared_;
    finding.is_lopsided = is_lopsided_;
    if (finding.status == Status::kAgree && is_sample_ && (compared_ == 0 || !before_.trace.empty()))
      return {Status::kInconclusive};
    if (finding.status != Status::kDiffer) return finding;
    if (std::string excuse = Excuse(); !excuse.empty() && !is_broken_promise_)
      return {Status::kUnjudgeable, {}, std::move(excuse)};
    const bool is_doubtful = before_.is_doubtful || after_.is_doubtful || (finding.fault && finding.fault->is_doubtful);
    return is_doubtful ? Finding{Status::kInconclusive} : finding;
  }

 private:
  Finding Faults(const Contract& contract) {
    const auto differ = [](const interpreter::Fault& fault, bool is_before = false) {
      return Finding{Status::kDiffer, fault.kind, "", fault, is_before};
    };
    if (before_.fault && (contract.may_drop_assertions || (after_.fault && after_.fault->is_raised_error))) {
      return {.status = Status::kExcluded, .fault = before_.fault};
    }
    if (after_.fault) return differ(*after_.fault);
    if (before_.fault) return differ(*before_.fault, true);
    if (after_.discontiguous && !before_.discontiguous) return differ(*after_.discontiguous);
    if (after_.misaligned && !before_.misaligned) return differ(*after_.misaligned);
    if (!after_.eager_fault || before_.eager_fault) return {};
    Finding finding = differ(*after_.eager_fault);
    finding.message = "in the unused side of a Select, And or Or, which LLVM evaluates";
    return finding;
  }

  /// Why a difference may not be the pass's fault. Empty if there is no such reason.
  std::string Excuse() const {
    if (before_.exposed_address || after_.exposed_address)
      return "a pointer is turned into a number, which depends on where memory lies";
    std::vector<std::string> unshared;
    std::ranges::set_symmetric_difference(before_.uninterpreted, after_.uninterpreted, std::back_inserter(unshared));
    if (!unshared.empty() && !after_.fault)
      return fmt::format("only one side calls {}, whose meaning is not known", unshared[0]);
    for (size_t i = 0; i < std::min(before_.trace.size(), after_.trace.size()); ++i) {
      const ExternalCall& a = before_.trace[i];
      const ExternalCall& b = after_.trace[i];
      for (size_t k = 0; a.name == b.name && k < std::min(a.arguments.size(), b.arguments.size()); ++k) {
        if (a.arguments[k].reach.private_bytes != b.arguments[k].reach.private_bytes && !b.arguments[k].has_own_view) {
          return fmt::format(
              "the memory that {} is handed was laid out anew, and what it does with its arguments is not known",
              a.name);
        }
      }
    }
    return {};
  }

  Agreement CompareArguments(const TracedArgument& a, const TracedArgument& b) const {
    if (a.kind != b.kind || a.text != b.text || a.type != b.type) return Agreement::kDifferent;
    // A narrowing cast may have spoiled the number on both sides.
    if (b.fits_view && a.fits_view.value_or(false)) return *b.fits_view ? Agreement::kSame : Agreement::kDifferent;
    if (a.kind == TracedArgument::Kind::kNumber) return bounds_.Compare(a.type, a.value, b.value);
    return a.reach.digest == b.reach.digest ? Agreement::kSame
           : a.is_doubtful || b.is_doubtful ? Agreement::kInconclusive
                                            : Agreement::kDifferent;
  }

  /// Whether the pointer declares another extent, or the same values now lie in other places.
  bool CoversOtherCells(const TracedArgument& a, const TracedArgument& b, Agreement agreement) {
    if (a.covered_bytes && b.covered_bytes && a.covered_bytes != b.covered_bytes) return true;
    if (agreement != Agreement::kDifferent || !a.holdings || !b.holdings || a.holdings->first != b.holdings->first ||
        a.text != b.text)
      return false;
    is_broken_promise_ = a.covered_bytes && b.covered_bytes;
    return a.reach.is_declared || a.holdings->second == b.holdings->second;
  }

  static std::string Show(const TracedArgument& argument) {
    if (argument.kind == TracedArgument::Kind::kNumber) return interpreter::Show(argument.type, argument.value[0]);
    return argument.text.empty() ? "a pointer" : argument.text;
  }

  Finding Calls() {
    for (size_t i = 0; i < std::max(before_.trace.size(), after_.trace.size()); ++i) {
      const ExternalCall* a = i < before_.trace.size() ? &before_.trace[i] : nullptr;
      const ExternalCall* b = i < after_.trace.size() ? &after_.trace[i] : nullptr;
      const auto differ = [&](std::string message) {
        return Finding{.status = Status::kDiffer,
                       .kind = FaultKind::kEffects,
                       .message = std::move(message),
                       .before_call = a ? std::optional(a->moment) : std::nullopt,
                       .after_call = b ? std::optional(b->moment) : std::nullopt};
      };
      if (!b) return differ(fmt::format("drops external call {}, to {}", i + 1, a->name));
      if (!a) return differ(fmt::format("adds an external call to {}", b->name));
      if (a->name != b->name) return differ(fmt::format("calls {} where {} was called", b->name, a->name));
      if (a->arguments.size() != b->arguments.size()) {
        return differ(fmt::format("passes {} {}, not {}", a->name, Count(std::ssize(b->arguments), "argument"),
                                  a->arguments.size()));
      }
      for (size_t k = 0; k < a->arguments.size(); ++k) {
        const Agreement agreement = CompareArguments(a->arguments[k], b->arguments[k]);
        if (CoversOtherCells(a->arguments[k], b->arguments[k], agreement)) {
          Finding finding = differ(fmt::format("changes which cells argument {} of {} covers", k + 1, a->name));
          finding.kind = FaultKind::kContiguity;
          return finding;
        }
        is_inconclusive_ |= agreement == Agreement::kInconclusive;
        if (agreement != Agreement::kDifferent) continue;
        const std::string was = Show(a->arguments[k]);
        const std::string is = Show(b->arguments[k]);
        return differ(was == is ? fmt::format("changes the memory that argument {} of {} points at", k + 1, a->name)
                                : fmt::format("changes argument {} of {} from {} to {}", k + 1, a->name, was, is));
      }
    }
    return {};
  }

  bool Differs(ir::Type type, const interpreter::Cell& a, const interpreter::Cell& b) {
    if (is_sample_ && b[0] == kUndef) return false;
    if (tolerance_ > 0 && type.is_float() && !interpreter::IsPoison(a[0]) && !interpreter::IsPoison(b[0])) {
      const double was = interpreter::ToNumber(type, a[0]);
      const double error = std::abs(interpreter::ToNumber(type, b[0]) - was);
      if (std::isfinite(was) && error <= tolerance_ * (1 + std::abs(was))) return false;
    }
    const Agreement agreement =
        interpreter::IsPoison(b[0]) && a[0] != kUndef ? Agreement::kDifferent : bounds_.Compare(type, a, b);
    is_inconclusive_ |= agreement == Agreement::kInconclusive;
    return agreement == Agreement::kDifferent;
  }

  std::optional<Difference> CompareStorage(int storage) {
    Allocation& a = *before_.storages[storage];
    Allocation& b = *after_.storages[storage];
    if (!a.was_written && !b.was_written) return std::nullopt;
    std::vector<int64_t> pages;
    std::ranges::set_union(a.Pages(), b.Pages(), std::back_inserter(pages));
    std::optional<Difference> first;
    int64_t step = 1;
    for (const int64_t page : pages) {
      const int64_t start = page << Allocation::kPageShift;
      const int64_t count = std::min(Allocation::kPageCells, a.total_cells() - start);
      const interpreter::Word* x = a.Page(page);
      const interpreter::Word* y = b.Page(page);
      for (int64_t i = 0; is_sample_ && i < count; ++i) {
        compared_ += x[i] != kUndef && y[i] != kUndef ? 1 : 0;
        is_lopsided_ |= (x[i] == kUndef) != (y[i] == kUndef);
      }
      if (std::memcmp(x, y, count * sizeof(*x)) == 0) continue;
      for (int64_t i = 0; i < count; ++i) {
        if (interpreter::SameValue(mode_, a.type(), x[i], y[i]) ||
            !Differs(a.type(), a.Get(start + i), b.Get(start + i)))
          continue;
        if (!first) first = Difference{storage, start + i - a.origin(), a.type(), x[i], y[i], 0};
        if (first->count++ % step == 0) first->cells.push_back(start + i - a.origin());
        if (first->cells.size() < kMostListedCells) continue;
        first->cells = first->cells | std::views::stride(3) | std::ranges::to<std::vector>();
        step *= 3;
      }
    }
    return first;
  }

  Finding Values() {
    std::optional<Difference> difference;
    for (int i = 0; i < std::ssize(before_.storages) && !difference; ++i) difference = CompareStorage(i);
    if (const ir::Type type = before_.return_type; !difference && !type.is_void()) {
      if (type != after_.return_type)
        return {Status::kDiffer, FaultKind::kValue,
                after_.return_type.is_void() ? "returns nothing" : "returns a value of another type"};
      if (Differs(type, before_.returned, after_.returned))
        difference = {.type = type, .before = before_.returned[0], .after = after_.returned[0]};
    }
    if (!difference) return {is_inconclusive_ ? Status::kInconclusive : Status::kAgree};
    return {.status = Status::kDiffer,
            .kind = interpreter::IsPoison(difference->after) ? FaultKind::kUninitialized : FaultKind::kValue,
            .difference = std::move(difference)};
  }

  Outcome& before_;
  Outcome& after_;
  interpreter::FloatMode mode_;
  BoundedDomain bounds_;
  bool is_sample_ = before_.is_partial || after_.is_partial;
  double tolerance_ = 0;
  int64_t compared_ = 0;
  bool is_lopsided_ = false;
  bool is_inconclusive_ = false;
  /// A declared extent covers other values, which no other argument can make up for.
  bool is_broken_promise_ = false;
};

}  // namespace

Finding Compare(Outcome& before, Outcome& after, interpreter::FloatMode mode, const Contract& contract) {
  return Comparison(before, after, mode).Run(contract);
}

}  // namespace tircheck::verifier
