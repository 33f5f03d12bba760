// All that a campaign knows, in DIR/campaign.db. docs/fuzzing.md describes the format. Changes are made inside
// `Together`, so that a crash or a full disk leaves the campaign as it was before. Each function throws InputError.
#pragma once

#include "fuzz/campaign/database.h"
#include "fuzz/campaign/tasks.h"

namespace tircheck::fuzz {

struct StoredFinding {
  /// The name of its folder.
  std::string name;
  /// How many failures were put down to it.
  uint64_t cases;
  Finding finding;
};

/// The failures of one pass that are of one kind. They are settled one after another, in the order of their cases.
struct Group {
  uint64_t settled = 0;
  /// Reductions since the last one that gave a new finding.
  uint64_t futile = 0;
};

class Store {
 public:
  explicit Store(const std::filesystem::path& folder);

  /// What the campaign has under that name. `given` must agree with it, unless no case has run yet.
  std::string Setting(const std::string& name, const std::optional<std::string>& given, const std::string& fallback);
  /// The user's programs, as ToJson(Case). Those that are given are added.
  std::vector<std::string> Corpus(const std::optional<std::vector<std::string>>& given);

  /// "cases" is also the number of the next one.
  std::map<std::string, int64_t> Counts();
  int64_t Count(const std::string& name);
  /// The results of the next cases.
  void Add(const Result& result);

  /// The cases that were the first to make some kind of change, in order.
  const std::vector<int64_t>& favourites() const { return favourites_; }
  std::string Favourite(int64_t number);

  /// The first of each group that is not settled.
  std::vector<Suspect> NextSuspects();
  Group GroupOf(const Signature& signature);
  /// Takes it off the list. It counts for the first finding that explains `signature`, and otherwise `finding` is new.
  /// With neither, it was not confirmed.
  void Settle(const Suspect& suspect, const Signature* signature, const Finding* finding, bool was_reduced);
  bool Explains(const Signature& signature) const;

  /// Without their files.
  const std::vector<StoredFinding>& findings() const { return findings_; }
  Finding Whole(const std::string& name);
  /// Makes several changes in one transaction.
  void Together(const std::function<void()>& work) { database_.Atomically(work); }

 private:
  void Raise(const std::string& name, int64_t count);
  void Remember(std::string name, uint64_t cases, Finding finding);

  Database database_;
  std::vector<int64_t> favourites_;
  std::vector<StoredFinding> findings_;
};

}  // namespace tircheck::fuzz
