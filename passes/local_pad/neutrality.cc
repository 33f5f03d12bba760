// An execution is live if it ran before padding, and surplus if not. Within a round of the loops that they share:
//
//   1. every load of a tile follows a store to its cell, and a live load's cell gets no surplus store;
//   2. an accumulator is set before it is read out, and a cell that is read out gets no surplus start;
//   3. a surplus update of such a cell takes only padding from the tiles, and that leaves the accumulator as it is.
#include "passes/local_pad/neutrality.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/equal.h"
#include "ir/print.h"
#include "ir/visitor.h"
#include "passes/coverage.h"
#include "passes/refusal.h"

namespace tircheck::passes::local_pad {
namespace {

using enum ir::ExprKind;
using ir::Expr;
using Kind = Site::Kind;
using Role = Statement::Role;

/// The threads of a block fill a shared tile together.
Round RoundOf(const Site& store, const Site& load) {
  Round round = CommonLoops(store, load);
  for (const Loop& loop : store.loops) {
    if (loop.is_thread() && store.buffer->scope != "local") std::erase(round, loop.var);
  }
  return round;
}

/// That `writer` runs, after padding, on the cell of `load`.
Expr Meets(const Statement& writer, const Site& load) {
  return AllOf({AllOf(Running(writer.Padded(writer.store))), SameCell(writer.store, load)});
}

bool IsFiniteLiteral(const Expr& expr) {
  const auto* real = expr->As<ir::FloatImmNode>();
  return expr->kind == kIntImm || (real && std::abs(real->value) < 1e4);
}

/// When every tile holds zero. Zero times data is no good, since the data may be infinite.
bool IsZero(const Expr& term, const ir::Buffer& accumulator) {
  const std::vector<Expr>& in = term->operands;
  const auto is_zero = [&](const Expr& part) { return IsZero(part, accumulator); };
  if (const auto* load = term->As<ir::AccessNode>())
    return !IsGlobal(load->access.buffer) && load->access.buffer != accumulator;
  const auto is_tame = [&](const Expr& part) {
    return is_zero(part) || IsFiniteLiteral(part) || part->type.is_integer();
  };
  if (term->kind == kMul) return std::ranges::any_of(in, is_zero) && std::ranges::all_of(in, is_tame);
  const bool keeps_zero = term->kind == kAdd || term->kind == kSub || term->kind == kCast || term->kind == kBroadcast ||
                          ir::AsCall(term, ir::Builtin::kFabs);
  return keeps_zero && std::ranges::all_of(in, is_zero);
}

class Proof {
 public:
  explicit Proof(const Kernel& kernel) : kernel_(kernel) {
    for (const Statement& statement : kernel.statements) {
      if (statement.role <= Role::kCopy) ProveTile(statement);
    }
    for (const Statement& statement : kernel.statements) {
      if (statement.role > Role::kCopy) ProveAccumulator(statement);
    }
    for (const Statement& statement : kernel.statements) {
      const ir::Buffer& tile = statement.store.buffer;
      if (statement.role == Role::kFetch) padding.try_emplace(tile, ir::Constant(tile->dtype.element(), 0));
    }
  }

  std::unordered_map<ir::Buffer, Expr> padding;

 private:
  void ProveTile(const Statement& writer) const {
    const BufferUsage& tile = kernel_.usage.Of(writer.store.buffer);
    for (const Site& load : tile.SitesOf(Kind::kLoad)) {
      const Statement* owner = kernel_.OwnerOf(load);
      const Round round = RoundOf(writer.store, load);
      if (!IsCovered(owner ? owner->Padded(load) : load, {writer.Padded(writer.store)}, round))
        throw Refusal("this may read a cell of " + tile.name + " that is not filled in the same round", load.line());
      const Statement other = writer.Another(round);
      if (!Follows({AllOf(Running(load)), Meets(other, load)}, other.IsLive()))
        throw Refusal("padding may overwrite a cell of " + tile.name + " that this reads", load.line());
    }
  }

  void ProveAccumulator(const Statement& statement) {
    const BufferUsage& accumulator = kernel_.usage.Of(statement.store.buffer);
    std::vector<Site> starts;
    Expr start;
    for (const Statement& each : kernel_.statements) {
      if (each.role != Role::kInit || each.store.buffer != accumulator.buffer()) continue;
      starts.push_back(each.store);
      start = each.node().value;
    }
    for (const Site& reader : accumulator.SitesOf(Kind::kLoad)) {
      if (const Statement* owner = kernel_.OwnerOf(reader); owner && owner->store.buffer == reader.buffer) continue;
      const Round round = CommonLoops(starts[0], reader);
      if (reader.order < statement.store.order || CommonLoops(statement.store, reader) != round ||
          !IsCovered(reader, starts, round))
        throw Refusal(accumulator.name + " may be read here before it is complete", reader.line());
      const Statement other = statement.Another(round);
      const Conditions is_surplus{AllOf(Running(reader)), Meets(other, reader), ir::Not(other.IsLive())};
      if (Follows(is_surplus, ir::IntImm(ir::Type::Bool(), 0))) continue;
      if (statement.role == Role::kInit)
        throw Refusal("without its guard this may reset a result in " + accumulator.name, statement.store.line());
      const Expr value = NeutralOperand(statement, start);
      for (const Site& load : other.loads) {
        if (load.buffer != accumulator.buffer() && !IsGlobal(load.buffer)) ProvePadding(is_surplus, load, value);
      }
    }
    if (statement.role == Role::kUpdate) RequireTotal(statement);
  }

  /// What the tiles must hold for the update to do nothing. Null stands for zero.
  static Expr NeutralOperand(const Statement& update, const Expr& start) {
    const ir::Store& store = update.node();
    const std::vector<Expr>& in = store.value->operands;
    const ir::ExprKind kind = store.value->kind;
    for (size_t own = 0; own < 2 && ir::IsBinary(kind); ++own) {
      if (!ir::Equal(in[own], ir::Load(store.access))) continue;
      const Expr& term = in[1 - own];
      const bool is_zero = IsZero(term, store.access.buffer);
      if (is_zero && (kind == kAdd || (kind == kSub && own == 0))) return nullptr;
      // A maximum never falls below its start.
      if (is_zero && (kind == kMax || kind == kMin) && term->kind == kLoad)
        return start->kind == kBroadcast ? start->operands[0] : start;
    }
    throw Refusal(fmt::format("no padding is neutral for {}", ToString(store.value)), update.store.line());
  }

  /// Follows the cell back through copies to its fetch.
  void ProvePadding(Conditions facts, const Site& load, const Expr& value) {
    const Statement& original = kernel_.WriterOf(load.buffer);
    const Site& unrenamed = *std::ranges::find(kernel_.usage.Of(load.buffer).sites, load.order, &Site::order);
    // The load's variables are renamed, so the writer's own follow them by position.
    std::unordered_map<ir::Var, Expr> renaming = FreshVariables(original.store, {});
    for (const ir::Var& var : RoundOf(original.store, unrenamed))
      renaming[var] = load.loops[std::ranges::find(unrenamed.loops, var, &Loop::var) - unrenamed.loops.begin()].var;
    const Statement writer = original.Renamed(renaming);
    facts.push_back(Meets(writer, load));
    const bool converts = writer.role == Role::kCopy && writer.node().value->kind != kLoad;
    if (writer.role == Role::kCopy && !(value && converts)) return ProvePadding(facts, writer.loads[0], value);
    const std::string& name = kernel_.usage.Of(load.buffer).name;
    if (converts || !Follows(facts, ir::Not(writer.IsLive())))
      throw Refusal("without its guard this may take data, not padding, from " + name, load.line());
    const Expr pad = value ? value : ir::Constant(load.buffer->dtype.element(), 0);
    if (!ir::Equal(padding.try_emplace(load.buffer, pad).first->second, pad))
      throw Refusal("two updates need different padding in " + name, load.line());
  }

  /// It now also runs on padding, for cells that nobody reads.
  static void RequireTotal(const Statement& update) {
    ir::ForEachExpr(update.node().value, [&](const Expr& expr) {
      const bool divides = expr->kind >= kDiv && expr->kind <= kFloorMod && !ir::AsInt(expr->operands[1]);
      const bool truncates = expr->kind == kCast && expr->operands[0]->type.is_float();
      if (ir::HasEffects(expr) || (expr->type.is_integer() && (divides || truncates)))
        throw Refusal(ToString(expr) + " may be undefined on padding", update.store.line());
    });
  }

  const Kernel& kernel_;
};

}  // namespace

std::unordered_map<ir::Buffer, Expr> NeutralPadding(const Kernel& kernel) { return Proof(kernel).padding; }

}  // namespace tircheck::passes::local_pad
