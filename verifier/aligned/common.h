// What the two sides of an aligned proof share.
#pragma once

#include <array>
#include <map>
#include <span>

#include "verifier/aligned/storage.h"

namespace tircheck::verifier::aligned {

class Common {
 public:
  Common(std::chrono::steady_clock::time_point deadline, bool owes_freedom)
      : terms(deadline), ledger(terms), storage(terms, ledger, owes_freedom) {}

  /// Stands for each lane of every vector of this length, and for the variable of a loop that became one.
  const Polynomial& Lane(int lanes);
  /// An unknown function of the operands, which is poison if any of them is. It is the other side's if that has just
  /// applied it to operands that can be proved equal.
  Value Opaque(bool is_after, uint64_t key, std::span<const Value> operands, smt::Interval range, bool has_integers);
  /// Remembers that a conversion lost nothing, so that the way back gives `source`.
  void NoteSource(const Value& result, ir::Type type, const Value& source);
  /// Null unless the value was converted from this type.
  const Value* SourceOf(ir::Type type, const Value& value) const;

  smt::Terms terms;
  Ledger ledger;
  Storage storage;
  std::map<std::string, std::pair<ir::Type, Value>> free_vars;

 private:
  struct Application {
    uint64_t key;
    std::vector<Polynomial> operands;
    Polynomial atom;
    bool is_after;
  };

  std::map<int, Polynomial> lanes_;
  std::vector<Application> recent_;
  int recent_epoch_ = 0;
  /// For the atom of a conversion that loses nothing: the type that it came from, and the value there.
  std::unordered_map<int, std::pair<ir::Type, Value>> sources_;
};

/// As a key of Common::Opaque.
constexpr uint64_t KeyOf(ir::Type type) { return static_cast<uint64_t>(type.code) << 8 | type.bits; }

}  // namespace tircheck::verifier::aligned
