// The ways in which a run stops early.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "interpreter/word.h"
#include "ir/stmt.h"

namespace tircheck::interpreter {

/// What went wrong. The interpreter raises most of these, and the verifier the rest.
enum class FaultKind : uint8_t {
  kValue,
  kOutOfBounds,
  kUninitialized,
  kRace,
  kBarrier,
  kOverflow,
  kDivisionByZero,
  kShift,
  kAssertion,
  kEffects,
  kContiguity,
  kMisaligned,
  kIllFormed,
  kNontermination,
  kCrash,
};

/// As users see it: "out-of-bounds".
std::string_view NameOf(FaultKind kind);

/// A load that a statement made.
struct Read {
  /// "A[1, 2]".
  std::string place;
  std::string value;
  /// Its position in Inputs::storages, or -1, and its cell there.
  int storage = -1;
  int64_t cell = 0;

  /// Its allocation's name, unless that is a parameter; its serial and size; and the place in it, through all copies.
  std::string buffer = {};
  int64_t serial = 0;
  int64_t bytes = 0;
  int64_t byte = 0;
  /// Set for a float.
  std::optional<double> real = {};
};

/// Two threads of a block, or two blocks of a grid, that meet in a cell.
struct Collision {
  bool is_between_blocks;
  /// How many there are along x, and in all.
  int64_t columns;
  int64_t count;
  int64_t earlier;
  int64_t later;
};

/// One execution of a statement.
struct Moment {
  const ir::StmtNode* stmt = nullptr;
  /// The variables of the enclosing loops, outermost first.
  std::vector<std::pair<std::string, Word>> loops = {};
  std::vector<Read> reads = {};
};

/// The program is undefined on this input, or fails an assertion.
struct Fault {
  FaultKind kind;
  std::string message;
  Moment moment = {};
  /// A failed `assert` is an outcome that the program defines. A failed `assume` is not.
  bool is_raised_error = false;
  /// Rounding may have led to it.
  bool is_doubtful = false;

  // For a race between threads.

  /// "S[3]".
  std::string cell = {};
  /// The earlier access, and what it did.
  const ir::StmtNode* rival = nullptr;
  std::string rival_story = {};
  std::optional<Collision> collision = {};
};

/// The run was given up. That says nothing about the program.
class LimitReached : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tircheck::interpreter
