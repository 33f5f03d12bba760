// Where, and under which loops and conditions, a function uses each of its buffers.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "ir/module.h"

namespace tircheck::passes {

struct Loop {
  ir::Var var;
  ir::Expr min;
  ir::Expr extent;
  /// Null for a step of 1.
  ir::Expr step = nullptr;
  /// Null for a `while`, the lanes of a vector, and an axis of a matched region.
  const ir::For* node = nullptr;

  bool is_thread() const { return node && node->thread_tag.starts_with("threadIdx."); }
};

/// One use of a buffer. Its expressions are over loop variables, the function's symbols and `unknowns`: block axes and
/// bindings are replaced by their values.
struct Site {
  enum class Kind : uint8_t { kLoad, kStore, kMatch, kPointer };
  Kind kind;
  ir::Buffer buffer;
  /// Scalars. A pointer has none.
  std::vector<ir::Expr> indices = {};
  std::vector<Loop> loops = {};
  /// Conditions that hold here. None is an `and`.
  std::vector<ir::Expr> guards = {};
  /// The same, as the program has them.
  std::vector<ir::Expr> spelled_guards = {};
  /// Each stands for a value that comes from memory.
  std::vector<ir::Var> unknowns = {};
  /// Whether it runs, on these indices, wherever the loops and guards allow.
  bool is_exact = true;
  /// From the function's body down to its own statement.
  std::vector<ir::Stmt> path = {};
  /// Its position in the text. A store comes after the loads of its value.
  int order = 0;
  /// For a pointer: how it is taken, such as "address_of", and whether it outlives its statement.
  std::string spelling = {};
  bool is_kept = false;

  int line() const { return path.empty() ? 0 : path.back()->line; }
  bool IsInside(const ir::Stmt& stmt) const;
};

struct BufferUsage {
  enum class Origin : uint8_t { kParameter, kAllocation, kDeclared, kMatched };
  Origin origin;
  /// Unique in the function.
  std::string name;
  /// Its path leads to the statement that defines it, and is empty for a parameter.
  Site definition;
  /// The same for all buffers over one piece of memory.
  const void* memory;
  /// Of a view: the buffer that it is declared over or matched to, if any.
  ir::Buffer source = nullptr;
  std::vector<Site> sites = {};

  const ir::Buffer& buffer() const { return definition.buffer; }
  std::vector<Site> SitesOf(Site::Kind kind) const;
};

class Usage {
 public:
  /// kAxes reads all loops that are bound to one axis of the hardware as one loop.
  enum class Threads : uint8_t { kLoops, kAxes };
  explicit Usage(const ir::Function& function, Threads threads = Threads::kLoops);

  /// A copy in which no statement stands twice, and into which the paths lead.
  const ir::Function& function() const { return function_; }
  /// The parameters first, and then in the order of the text.
  const std::vector<BufferUsage>& buffers() const { return buffers_; }
  /// Throws Refusal if the function has no such buffer.
  const BufferUsage& Of(const ir::Buffer& buffer) const;
  /// Every way to the buffer's memory but its own loads and stores: pointers, and the sites of other views.
  std::vector<Site> OpaqueSites(const ir::Buffer& buffer) const;

 private:
  class Walk;

  ir::Function function_;
  std::vector<BufferUsage> buffers_;
  std::unordered_map<ir::Buffer, size_t> positions_;
};

/// "through address_of", or "through the view V", for one of OpaqueSites.
std::string Route(const Site& site);
/// The operands of a chain of `and`, without `likely`.
std::vector<ir::Expr> ConjunctsOf(const ir::Expr& condition);

}  // namespace tircheck::passes
