#include "fuzz/campaign/coordinator.h"

#include <bit>
#include <utility>

#include "ir/error.h"

namespace tircheck::fuzz {
namespace {

/// So many batches are not steered, and can run at once from the start.
constexpr uint64_t kFirstBatches = 32;
constexpr int kParents = 8;
/// After so many reductions in a row have found nothing new, a group's failures are reduced ever more seldom.
constexpr uint64_t kPatience = 6;

/// The last case whose result can steer that batch is before this one.
uint64_t HorizonOf(uint64_t batch, uint64_t size) { return batch < kFirstBatches ? 0 : batch / 2 * size; }

/// Whether it is 1 or 1.5 times a power of two.
bool IsRound(uint64_t number) {
  return std::has_single_bit(number) || (number % 3 == 0 && std::has_single_bit(number / 3));
}

}  // namespace

Coordinator::Coordinator(Store& store, Pool& pool, Task model, std::vector<std::string> corpus, uint64_t most_cases)
    : store_(store),
      pool_(pool),
      model_(std::move(model)),
      corpus_(std::move(corpus)),
      most_cases_(most_cases),
      batch_size_(BatchSizeOf(model_.setup.target)),
      stored_(store.Count("cases")),
      issued_(stored_) {}

void Coordinator::Submit(Task task) {
  unsent_.push_back({next_id_, ToJson(task)});
  running_.emplace(next_id_++, std::move(task));
}

void Coordinator::SubmitBatch() {
  const uint64_t batch = issued_ / batch_size_;
  Task task = model_;
  task.first = issued_;
  issued_ = std::min((batch + 1) * batch_size_, most_cases_);
  task.count = issued_ - task.first;
  Chooser choose(~task.seed, batch);
  const std::vector<int64_t>& favourites = store_.favourites();
  const size_t known =
      std::ranges::lower_bound(favourites, static_cast<int64_t>(HorizonOf(batch, batch_size_))) - favourites.begin();
  for (int i = 0; i < kParents; ++i) {
    // A change that took long to turn up is a rare one.
    if (known > 0)
      task.favourites.push_back(store_.Favourite(favourites[std::max(choose.Below(known), choose.Below(known))]));
    if (!corpus_.empty()) task.corpus.push_back(choose.OneOf(corpus_));
  }
  Submit(std::move(task));
}

void Coordinator::SettleSuspects(size_t room) {
  for (bool has_settled = true; std::exchange(has_settled, false);) {
    for (const Suspect& suspect : store_.NextSuspects()) {
      if (std::ranges::any_of(running_, [&](const auto& entry) {
            return entry.second.count == 0 && entry.second.suspect.number == suspect.number;
          }))
        continue;
      const Group group = store_.GroupOf(suspect.signature);
      // A large program has the traits of many causes, so some that seem explained are reduced all the same.
      const bool is_promising = group.futile < kPatience && !store_.Explains(suspect.signature);
      if (!is_promising && !IsRound(group.settled + 1)) {
        store_.Settle(suspect, &suspect.signature, nullptr, false);
        has_settled = true;
      } else if (running_.size() < room) {
        Task task = model_;
        task.suspect = suspect;
        Submit(std::move(task));
      }
    }
  }
}

void Coordinator::Receive(const Parcel& parcel) {
  Task task = std::move(running_.extract(parcel.id).mapped());
  Result result = ParseResult(parcel.text);
  if (!result.error.empty()) throw InputError(result.error);
  if (!result.fatal.empty()) {
    for (size_t i = 0; i < task.fatal.size(); i += 2) {
      if (task.fatal[i] == result.fatal[0])
        throw InputError("a worker dies on case " + std::to_string(result.fatal[0]) + " without running it");
    }
    task.fatal.insert(task.fatal.end(), result.fatal.begin(), result.fatal.end());
    return Submit(std::move(task));
  }
  if (task.count == 0) {
    const std::optional<Finding> finding =
        result.finding.empty() ? std::nullopt : std::optional(ParseFinding(result.finding));
    return store_.Settle(task.suspect, finding ? &finding->signature : nullptr, finding ? &*finding : nullptr, true);
  }
  early_.emplace(task.first, std::move(result));
  while (!early_.empty() && early_.begin()->first == stored_) {
    const auto next = early_.extract(early_.begin());
    store_.Add(next.mapped());
    stored_ += next.mapped().counts.at("cases");
  }
}

bool Coordinator::Advance(bool explores) {
  const std::vector<Parcel> results = pool_.Exchange(std::exchange(unsent_, {}));
  // One task waits for each that runs, so that no worker is idle while its result is stored.
  const size_t room = 2 * static_cast<size_t>(pool_.capacity());
  store_.Together([&] {
    for (const Parcel& parcel : results) Receive(parcel);
    SettleSuspects(std::max<size_t>(room, 1));
  });
  const bool has_cases = explores && issued_ < most_cases_;
  while (explores && issued_ < most_cases_ && running_.size() < room && early_.size() < 64 * room &&
         HorizonOf(issued_ / batch_size_, batch_size_) <= stored_)
    SubmitBatch();
  return has_cases || !running_.empty();
}

}  // namespace tircheck::fuzz
