// CacheRead and CacheWrite. Both work on a run of stages: the loop nests that stand side by side where the buffer is
// defined. The cache has the buffer's shape, as in TVM, and only the box that the stages use is copied.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "passes/coverage.h"
#include "passes/edits.h"
#include "passes/hull.h"
#include "passes/passes.h"

namespace tircheck::passes {
namespace {

using ir::Buffer;
using ir::Expr;
using ir::Stmt;
using Kind = Site::Kind;

/// The stages from that of `first` to that of `last`.
class Stages {
 public:
  Stages(const BufferUsage& buffer, const Site& first, const Site& last)
      : first_(StageOf(buffer, first)), last_(StageOf(buffer, last)), from_(first.order), to_(last.order) {}

  const Stmt& first() const { return first_; }
  const Stmt& last() const { return last_; }
  std::vector<Site> Select(std::vector<Site> sites) const {
    std::erase_if(sites, [&](const Site& site) {
      return !site.is_kept && !site.IsInside(first_) && !site.IsInside(last_) &&
             (site.order < from_ || site.order > to_);
    });
    return sites;
  }

 private:
  static Stmt StageOf(const BufferUsage& buffer, const Site& site) {
    return *std::find_if(site.path.begin(), site.path.end() - 1, [&](const Stmt& stmt) {
      const auto* block = stmt->As<ir::Block>();
      const bool is_root = block && block->iters.empty() && !block->predicate && !block->init && block->matches.empty();
      return !buffer.definition.IsInside(stmt) && !stmt->As<ir::Seq>() && !is_root;
    });
  }

  Stmt first_;
  Stmt last_;
  int from_;
  int to_;
};

class Redirection final : public ir::Rewriter {
 public:
  Redirection(const Stages& stages, Buffer buffer, Buffer cache)
      : stages_(stages), buffer_(std::move(buffer)), cache_(std::move(cache)) {}

  Stmt copy_in;
  /// With this, stores go to the cache too.
  Stmt copy_out;

  ir::Access RewriteAccess(const ir::Access& original, ir::AccessUse use) override {
    ir::Access access = Rewriter::RewriteAccess(original, use);
    if (is_inside_ && access.buffer == buffer_ && (use == ir::AccessUse::kLoad || copy_out)) access.buffer = cache_;
    return access;
  }

  Stmt RewriteStmt(const Stmt& stmt) override {
    is_inside_ |= stmt == stages_.first();
    Stmt result = Rewriter::RewriteStmt(stmt);
    is_inside_ &= stmt != stages_.last();
    if (stmt == stages_.first() && copy_in) result = ir::MakeSeq({copy_in, result});
    return stmt == stages_.last() && copy_out ? ir::MakeSeq({result, copy_out}) : result;
  }

 private:
  const Stages& stages_;
  Buffer buffer_;
  Buffer cache_;
  bool is_inside_ = false;
};

class Cache {
 public:
  Cache(const ir::Function& function, const Buffer& buffer, Caching caching)
      : usage_(function), cached_(usage_.Of(buffer)), caching_(std::move(caching)) {
    ir::BufferNode fields = *Reshaped(buffer, buffer->shape);
    fields.scope = caching_.scope;
    fields.name += "_" + caching_.scope;
    cache_ = ir::NewBuffer(std::move(fields));
    for (const Site& site : cached_.sites) {
      const bool is_flat = cached_.origin == BufferUsage::Origin::kDeclared && buffer->shape.size() == 1;
      // TVM's flat views may be declared shorter than they are.
      if (is_flat && site.is_exact && !Follows(Running(site), WithinAxes(site, buffer->shape)))
        throw Refusal("an index of " + cached_.name + " may lie outside its declared extent", site.line());
    }
    RequireWithinAxes(cached_);
  }

  ir::Function Read() {
    std::vector<Site> loads = Chosen(Kind::kLoad, "reads");
    const std::vector<Site> stores = cached_.SitesOf(Kind::kStore);
    if (caching_.block.empty() && !stores.empty()) {
      // Those who read the finished buffer, if there are any.
      const Stmt producer = Stages(cached_, stores.back(), stores.back()).last();
      const auto is_early = [&](const Site& load) {
        return load.order < stores.back().order || load.IsInside(producer);
      };
      if (!is_early(loads.back())) std::erase_if(loads, is_early);
    }
    const Stages stages = StagesOf(loads, false);
    loads = stages.Select(cached_.SitesOf(Kind::kLoad));
    for (const Site& store : stages.Select(stores)) {
      if (std::ranges::any_of(loads, [&](const Site& load) { return MaySee(load, store, round_); }))
        throw Refusal("a load of " + cached_.name + " may see this store, which the cache would miss", store.line());
    }
    Redirection redirection(stages, cached_.buffer(), cache_);
    redirection.copy_in = Copy(cache_, cached_.buffer(), BoxOf(loads));
    return Finish(redirection);
  }

  ir::Function Write() {
    const Stages stages = StagesOf(Chosen(Kind::kStore, "writes"), true);
    ir::ForEachStmt(usage_.function().body, [](const Stmt& stmt) {
      if (stmt->As<ir::Return>()) throw Refusal("a return may skip the copy back", stmt->line);
    });
    const std::vector<Site> stores = stages.Select(cached_.SitesOf(Kind::kStore));
    const std::vector<ir::Range> written = BoxOf(stores);
    std::vector<Site> loads = stages.Select(cached_.SitesOf(Kind::kLoad));
    loads.push_back(LastRead(written));
    Redirection redirection(stages, cached_.buffer(), cache_);
    redirection.copy_out = Copy(cached_.buffer(), cache_, written);
    // As for an accumulator that starts from the buffer's own contents, or stores that leave gaps.
    if (!std::ranges::all_of(loads, [&](const Site& load) { return IsCovered(load, stores, round_); }))
      redirection.copy_in = Copy(cache_, cached_.buffer(), BoxOf(loads));
    return Finish(redirection);
  }

 private:
  std::vector<Site> Chosen(Kind kind, const char* verb) const {
    const auto is_named = [&](const Stmt& stmt) {
      return stmt->As<ir::Block>() && stmt->As<ir::Block>()->name == caching_.block;
    };
    std::vector<Site> sites = cached_.SitesOf(kind);
    if (caching_.block.empty() && sites.empty())
      throw Refusal(fmt::format("nothing {} {} by name", verb, cached_.name));
    if (!caching_.block.empty())
      std::erase_if(sites, [&](const Site& site) { return std::ranges::none_of(site.path, is_named); });
    if (sites.empty()) throw Refusal(fmt::format("no block named {} {} {}", caching_.block, verb, cached_.name));
    return sites;
  }

  Stages StagesOf(const std::vector<Site>& sites, bool holds_stores) const {
    Stages stages(cached_, sites.front(), sites.back());
    if (cached_.definition.IsInside(stages.first()) ||
        (cached_.origin == BufferUsage::Origin::kMatched && cached_.definition.path.back()->As<ir::Block>()->init))
      throw Refusal("there is no place for a copy of " + cached_.name, cached_.definition.line());
    if (std::ranges::any_of(cached_.definition.loops, &Loop::is_thread)) {
      // Each thread makes the copies by itself.
      const std::vector<Site> stores = stages.Select(cached_.SitesOf(Kind::kStore));
      if (cached_.buffer()->scope != "local" && !stores.empty())
        throw Refusal("other threads may write " + cached_.name + " while this one has a copy", stores[0].line());
      if (cached_.buffer()->scope == "local" && caching_.scope != "local")
        throw Refusal("each thread has its own " + cached_.name + ", but would share the cache",
                      cached_.definition.line());
    }
    for (const Site& site : stages.Select(usage_.OpaqueSites(cached_.buffer()))) {
      if (holds_stores || site.kind != Kind::kLoad)
        throw Refusal(fmt::format("{} is also reached {}, past the cache", cached_.name, Route(site)), site.line());
    }
    return stages;
  }

  std::vector<ir::Range> BoxOf(const std::vector<Site>& sites) const {
    std::vector<ir::Range> box;
    for (const Expr& extent : cache_->shape) {
      const Expr zero = ir::Constant(extent->type, 0);
      const std::optional<ir::Range> hull = HullOf(sites, box.size(), round_);
      const bool fits =
          hull && Follows(Running(cached_.definition),
                          AllOf({ir::Combine(ir::ExprKind::kGE, hull->min, zero),
                                 ir::Combine(ir::ExprKind::kLE, ir::Sum(hull->min, hull->extent), extent)}));
      box.push_back(fits ? *hull : ir::Range{zero, extent});
    }
    return box;
  }

  /// What the copy back reads.
  Site LastRead(const std::vector<ir::Range>& box) const {
    Site site = cached_.definition;
    site.order = INT32_MAX;
    for (const ir::Range& range : box) {
      site.loops.push_back({ir::NewVar("ax", range.extent->type), ir::Constant(range.extent->type, 0), range.extent});
      site.indices.push_back(ir::Sum(range.min, site.loops.back().var));
    }
    return site;
  }

  /// Among blocks it is a block, so that TVM can schedule it.
  Stmt Copy(const Buffer& to, const Buffer& from, const std::vector<ir::Range>& box) const {
    const Site site = LastRead(box);
    ir::Block block{.name = to->name};
    std::vector<Expr> indices = site.indices;
    const bool is_block = HasBlocks(usage_.function());
    for (size_t axis = 0; is_block && axis < box.size(); ++axis) {
      const ir::Type type = indices[axis]->type;
      const ir::Var var = ir::NewVar(fmt::format("v{}", axis), type);
      block.iters.push_back({var,
                             ir::IterKind::kSpatial,
                             {ir::Constant(type, 0), ir::Convert(type, cache_->shape[axis])},
                             std::exchange(indices[axis], var)});
    }
    Stmt nest = block.body = ir::MakeStmt(ir::Store{{to, indices}, ir::Load({from, indices})});
    if (to != cache_) block.name = cache_->name + "_back";
    if (is_block) nest = ir::MakeStmt(std::move(block));
    for (size_t depth = site.loops.size(); depth-- > round_.size();)
      nest = ir::MakeStmt(ir::For{site.loops[depth].var, site.loops[depth].min, site.loops[depth].extent, nest});
    return nest;
  }

  ir::Function Finish(Redirection& redirection) const {
    ir::Function result = usage_.function();
    result.body = redirection.RewriteStmt(result.body);
    return AllocateBeside(std::move(result), cached_.buffer(), cache_);
  }

  Usage usage_;
  const BufferUsage& cached_;
  Round round_ = CommonLoops(cached_.definition, cached_.definition);
  Caching caching_;
  Buffer cache_;
};

}  // namespace

ir::Function CacheRead(const ir::Function& function, const Buffer& buffer, const Caching& caching) {
  return Cache(function, buffer, caching).Read();
}

ir::Function CacheWrite(const ir::Function& function, const Buffer& buffer, const Caching& caching) {
  return Cache(function, buffer, caching).Write();
}

}  // namespace tircheck::passes
