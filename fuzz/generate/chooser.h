// The source of every random choice in one case.
#pragma once

#include <rapidcheck/Random.h>

#include <algorithm>
#include <initializer_list>
#include <vector>

namespace tircheck::fuzz {

// clang-format off
/// Each case may use only some of these, so that a common fault does not hide the rare ones, and so that the few
/// that it has meet each other often.
enum class Feature : uint8_t {
  kNegatives, kDivision, kTruncation, kMinMax, kBits, kProducts, kSelects, kLogic, kGuards, kDataIndices,
  kOtherIntegers, kFloats, kSmallFloats, kMath, kMixedTypes, kWideIndices, kSymbolic, kScalars, kStrides,
  kSteps, kDependentBounds, kUnrolled, kIndependent, kBranches, kLikely, kBinds, kAllocations, kVectors, kViews,
  kMatches, kWhile, kJumps, kAsserts, kStaging, kRagged, kOddBindings, kHoles, kUpdates,
};
// clang-format on

class Chooser {
 public:
  /// Case `number` of the campaign with that seed.
  Chooser(uint64_t seed, uint64_t number) : random_(rc::Random::Key{seed, number, 0, 0}), features_(random_.next()) {
    for (int thinning = Below(3); thinning > 0; --thinning) features_ &= random_.next();
  }

  /// From 0.
  int Below(size_t count) { return static_cast<int>(random_.next() % count); }
  /// Both ends included.
  int Between(int low, int high) { return low + Below(high - low + 1); }
  bool OneIn(int count) { return Below(count) == 0; }

  template <typename Item>
  Item OneOf(std::initializer_list<Item> items) {
    return items.begin()[Below(items.size())];
  }
  template <typename Item>
  Item OneOf(const std::vector<Item>& items) {
    return items[Below(items.size())];
  }
  template <typename Item>
  void Shuffle(std::vector<Item>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

  bool Has(Feature feature) const { return (features_ >> static_cast<int>(feature) & 1) != 0; }
  bool Uses(Feature feature, int one_in) { return Has(feature) && OneIn(one_in); }
  void Allow(Feature feature) { features_ |= uint64_t{1} << static_cast<int>(feature); }
  void Forbid(Feature feature) { features_ &= ~(uint64_t{1} << static_cast<int>(feature)); }

 private:
  rc::Random random_;
  uint64_t features_;
};

}  // namespace tircheck::fuzz
