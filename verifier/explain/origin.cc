#include "verifier/explain/origin.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace tircheck::verifier {
namespace {

using interpreter::Read;
using interpreter::Stored;

/// Each step back runs both sides again.
constexpr int kMostRuns = 24;
constexpr int64_t kStepsToFollow = 2'000'000'000;
/// Floats that are closer than this share of their size may differ by rounding alone, which leads nowhere.
constexpr double kLeastGap = 1e-3;

/// An allocation's serial, and a byte in it.
using Address = std::pair<int64_t, int64_t>;

struct Use {
  Read read;
  int64_t time;
};
using Readings = std::vector<Use>;

/// What the writes read from internal buffers, but for the written cells themselves, as when they add up.
void AddReadings(const History& history, Readings& uses) {
  std::set<Address> seen;
  for (const History::Write& write : history.writes) seen.emplace(write.serial, write.byte);
  std::set<std::pair<Address, std::string>> known;
  for (const History::Write& write : history.writes) {
    for (const Read& read : write.moment.reads) {
      const Address address{read.serial, read.byte};
      if (!read.buffer.empty() && !seen.contains(address) && known.emplace(address, read.value).second)
        uses.push_back({read, write.time});
    }
  }
}

/// Of the stores that came before those uses.
History HistoryOf(const Readings& uses) {
  const auto times = std::make_shared<std::map<Address, int64_t>>();
  for (const auto& [read, time] : uses) (*times)[{read.serial, read.byte}] = time;
  return {{[times](const Stored& stored, int64_t /*time*/) {
             const auto next = times->lower_bound({stored.serial, stored.positions.base * stored.unit});
             return next != times->end() &&
                    next->first <= Address(stored.serial, stored.positions.greatest() * stored.unit);
           },
           [times](const Stored& stored, int64_t byte, int64_t time) {
             const auto use = times->find({stored.serial, byte});
             return use != times->end() && time < use->second;
           }},
          kWritesToFollow};
}

double Gap(const Read& a, const Read& b) {
  if (a.value == b.value) return 0;
  const double gap = a.real && b.real ? std::abs(*a.real - *b.real) / (std::abs(*a.real) + std::abs(*b.real)) : 1;
  return std::isnan(gap) ? 1 : gap;
}

/// The two reads of one buffer that stand for each other and differ most. Those whose values both sides read cancel.
/// Of the rest, in allocations of one size those of one cell are a pair, and otherwise those that come in turn.
std::optional<std::array<Use, 2>> FindMismatch(const std::array<Readings, 2>& uses) {
  std::map<std::string, std::array<std::vector<const Use*>, 2>> by_buffer;
  for (const int side : {0, 1}) {
    std::map<std::pair<std::string, std::string>, int> others;
    for (const Use& use : uses[1 - side]) ++others[{use.read.buffer, use.read.value}];
    for (const Use& use : uses[side]) {
      if (others[{use.read.buffer, use.read.value}]-- <= 0) by_buffer[use.read.buffer][side].push_back(&use);
    }
  }
  std::map<std::tuple<std::string, int64_t, int64_t>, const Use*> cells;
  const auto cell_of = [](const Read& read) { return std::tuple(read.buffer, read.bytes, read.byte % read.bytes); };
  for (const Use& use : uses[1]) cells.emplace(cell_of(use.read), &use);
  std::optional<std::array<Use, 2>> widest;
  double widest_gap = kLeastGap;
  for (const auto& [buffer, left] : by_buffer) {
    for (size_t i = 0; i < std::min(left[0].size(), left[1].size()); ++i) {
      const Use* was = left[0][i];
      const Use* is = left[1][i];
      if (was->read.bytes == is->read.bytes) is = cells[cell_of(was->read)];
      if (!is || Gap(was->read, is->read) <= widest_gap) continue;
      widest = {*was, *is};
      widest_gap = Gap(was->read, is->read);
    }
  }
  return widest;
}

}  // namespace

std::optional<Origin> FindOrigin(PairRunner& runner, const interpreter::Inputs& inputs, std::array<History, 2> results,
                                 int64_t steps) {
  const std::array buffers{results[0].buffers, results[1].buffers};
  int64_t runs = std::min<int64_t>(kMostRuns, kStepsToFollow / (steps + 1));
  const auto follow = [&](const std::array<Readings, 2>& uses) {
    results = {HistoryOf(uses[0]), HistoryOf(uses[1])};
    runner.Listen(inputs, results[0], results[1]);
  };
  std::optional<Origin> origin;
  std::array<Readings, 2> shared;
  while (runs-- > 0) {
    // A buffer that only one side has, such as a cache, is seen through.
    std::array<Readings, 2> own;
    for (const int side : {0, 1}) {
      Readings uses;
      AddReadings(results[side], uses);
      for (Use& use : uses)
        (buffers[1 - side].contains(use.read.buffer) ? shared : own)[side].push_back(std::move(use));
    }
    if (!own[0].empty() || !own[1].empty()) {
      follow(own);
      continue;
    }
    const std::optional<std::array<Use, 2>> mismatch = FindMismatch(std::exchange(shared, {}));
    if (!mismatch) break;
    const auto& [was, is] = *mismatch;
    follow({Readings{was}, Readings{is}});
    if (results[0].writes.empty() || results[1].writes.empty()) break;
    origin = {was.read.buffer,
              fmt::format("{} should be {}, and {}is {}", was.read.place, was.read.value,
                          was.read.place == is.read.place ? "" : is.read.place + " ", is.read.value),
              results[0].writes.back().SceneIn(runner.before), results[1].writes.back().SceneIn(runner.after)};
  }
  return origin;
}

}  // namespace tircheck::verifier
