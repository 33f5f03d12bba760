#include "interpreter/thread_races.h"

#include <algorithm>

#include "interpreter/fault.h"
#include "interpreter/race_rules.h"

namespace tircheck::interpreter {
namespace {

constexpr size_t kMostDeferred = 4096;
constexpr size_t kMostSpans = 16;

int Log2(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

uint64_t KeyOf(const Touch& touch, uint32_t time) {
  return Mix(touch.positions.pattern.id() + 3 * touch.mask.pattern.id(), touch.first_byte(),
             uint64_t{time} << 16 | touch.bytes << 8 | touch.position_shift);
}

bool IsSettled(const Shadow& shadow, const Touch& touch, uint32_t time) {
  const uint64_t key = KeyOf(touch, time);
  return shadow.settled[key % shadow.settled.size()] == key;
}

void Note(std::vector<Shadow::Span>& spans, const Touch& touch) {
  const Shadow::Span span{touch.first_byte(), touch.end_byte()};
  if (spans.size() < kMostSpans) return spans.push_back(span);
  spans.back() = {std::min(spans.back().first, span.first), std::max(spans.back().end, span.end)};
}

bool IsNear(const std::vector<Shadow::Span>& spans, const Touch& touch) {
  return spans.size() > 4 * kMostSpans ||
         std::ranges::any_of(spans, [&](const Shadow::Span& span) { return span.Meets(touch); });
}

/// Splits each unit into `1 << shift`.
template <typename Item>
void Split(Paged<Item>& items, int shift) {
  Paged<Item> finer;
  items.ForEach([&](int64_t unit, const Item& item) {
    for (int k = 0; k < 1 << shift; ++k) finer[(unit << shift) + k] = item;
  });
  items = std::move(finer);
}

}  // namespace

void ThreadRaces::Start(SpaceSet free) {
  free_ = free;
  now_ = 0;
  EndLaunch();
}

uint32_t ThreadRaces::Tick() {
  if (now_ == UINT32_MAX - 1) throw LimitReached("it runs more blocks and barriers than the limit of 2^32");
  return ++now_;
}

void ThreadRaces::BeginLaunch(int threads, int warp_size) {
  threads_ = threads;
  warp_shift_ = Log2(warp_size);
  warp_times_.assign(threads, 0);
  block_times_.clear();
  Barrier();
  launch_time_ = block_time_ = commit_time_ = now_;
}

void ThreadRaces::EndLaunch() { BeginLaunch(1, 1); }

void ThreadRaces::BeginBlock() {
  Barrier();
  block_times_.push_back(block_time_ = now_);
}

void ThreadRaces::Barrier() {
  barrier_time_ = Tick();
  for (const std::shared_ptr<Shadow>& shadow : deferring_) shadow->deferred.clear();
  deferring_.clear();
}

void ThreadRaces::WarpBarrier(const Index& running) {
  if (free_ == 0) return;
  for (const std::shared_ptr<Shadow>& shadow : deferring_) Flush(*shadow, nullptr, true);
  deferring_.clear();
  Tick();
  for (int thread = 0; thread < threads_; ++thread) {
    if (running.At(thread, threads_) != 0) warp_times_[thread] = now_;
  }
}

/// `visit` takes a unit, its thread and its lane, and returns a Clash to stop.
template <typename Visit>
std::optional<ThreadRaces::Clash> ThreadRaces::ForEachUnit(const Shadow& shadow, const Touch& touch, int least_width,
                                                           Visit visit) {
  const int width = std::max({touch.positions.size(), touch.mask.size(), least_width});
  positions_.resize(width);
  touch.positions.CopyTo(positions_.data(), width);
  const Word* active = nullptr;
  if (touch.mask.pattern) {
    active_.resize(width);
    touch.mask.CopyTo(active_.data(), width);
    active = active_.data();
  }
  const Word* positions = positions_.data();
  const int position_shift = touch.position_shift;
  const int unit_shift = shadow.unit_shift;
  const int units = touch.bytes >> unit_shift;
  const int lanes_each = std::max(width / threads_, 1);
  const int threads_each = std::max(threads_ / width, 1);
  for (int lane = 0, thread = 0; lane < width; thread += threads_each) {
    for (const int end = lane + lanes_each; lane < end; ++lane) {
      if (active && active[lane] == 0) continue;
      const int64_t first = positions[lane] << position_shift >> unit_shift;
      for (int64_t unit = first; unit < first + units; ++unit) {
        std::optional<Clash> clash = visit(unit, thread, lane);
        if (!clash) continue;
        clash->lane = lane;
        clash->width = width;
        return clash;
      }
    }
  }
  return std::nullopt;
}

void ThreadRaces::Prepare(Shadow& shadow, const Touch& touch) {
  if (shadow.window != barrier_time_) {
    shadow.stored.clear();
    shadow.loaded.clear();
    if (shadow.window < block_time_) shadow.echo_threads.clear();
    shadow.window = barrier_time_;
  }
  const int finer = shadow.unit_shift - Log2(touch.alignment);
  if (finer > 0) {
    Split(shadow.writers, finer);
    Split(shadow.readers, finer);
    Split(shadow.echoes, finer);
  }
  if (finer > 0 || shadow.unit_shift < 0) shadow.unit_shift = Log2(touch.alignment);
}

bool ThreadRaces::IsDisjoint(const Touch& touch, int width) {
  if (touch.positions.size() < std::max(width, threads_) || touch.alignment != touch.bytes) return false;
  if (disjoint_.size() > kMostDeferred) disjoint_.clear();
  const auto [entry, is_new] = disjoint_.try_emplace(Mix(touch.positions.pattern.id(), touch.mask.pattern.id()));
  if (!is_new) return entry->second;
  std::vector<Word> cells;
  for (int lane = 0, lanes = touch.positions.size(); lane < lanes; ++lane) {
    if (touch.mask.At(lane, lanes) != 0) cells.push_back(touch.positions.At(lane, lanes));
  }
  std::ranges::sort(cells);
  return entry->second = std::ranges::adjacent_find(cells) == cells.end();
}

void ThreadRaces::Defer(const std::shared_ptr<Shadow>& shadow, Shadow::Deferred access) {
  if (shadow->deferred.size() == kMostDeferred) Flush(*shadow, nullptr, true);
  if (std::ranges::find(deferring_, shadow) == deferring_.end()) deferring_.push_back(shadow);
  shadow->deferred.push_back(std::move(access));
}

void ThreadRaces::Flush(Shadow& shadow, const Touch* touch, bool is_store) {
  std::erase_if(shadow.deferred, [&](const Shadow::Deferred& access) {
    const Shadow::Span span{access.touch.first_byte(), access.touch.end_byte()};
    if ((!is_store && access.changes.empty()) || (touch && !span.Meets(*touch))) return false;
    Record(shadow, access.touch, access.changes, access.time, {});
    return true;
  });
}

std::optional<ThreadRaces::Clash> ThreadRaces::Record(Shadow& shadow, const Touch& touch,
                                                      const std::vector<uint8_t>& changes, uint32_t time,
                                                      Manner manner) {
  Rules rules(*this, shadow, touch.site, time, manner);
  const auto given = static_cast<int>(changes.size());
  const int width = std::max(given, IsFree(shadow.space) ? threads_ : 1);
  const auto clash = [&](const Stamp* rival, int thread) {
    return rival ? std::optional(rules.Describe(*rival, thread)) : std::nullopt;
  };
  if (changes.empty()) {
    Note(shadow.loaded, touch);
    return ForEachUnit(shadow, touch, width, [&](int64_t unit, int thread, int /*lane*/) {
      return rules.IsSettled(unit, thread) ? std::nullopt : clash(rules.Read(unit, thread), thread);
    });
  }
  // Of the threads that share an entry, the first makes the change and the rest repeat it.
  const int repeats = width / given;
  const bool is_plain = !manner.is_atomic && !manner.is_async;
  bool is_settled = is_plain;
  const auto found = ForEachUnit(shadow, touch, width, [&](int64_t unit, int thread, int lane) {
    if (is_plain && rules.IsSettled(unit, thread)) return std::optional<Clash>();
    is_settled = false;
    const bool changed = repeats == 1 ? changes[lane] != 0 : lane % repeats == 0 && changes[lane / repeats] != 0;
    return clash(rules.Write(unit, thread, changed), thread);
  });
  if (!is_plain) shadow.settled = {};
  if (const uint64_t key = KeyOf(touch, time); is_settled) shadow.settled[key % shadow.settled.size()] = key;
  return found;
}

std::optional<ThreadRaces::Clash> ThreadRaces::Read(const std::shared_ptr<Shadow>& shadow, const Touch& touch,
                                                    Manner manner) {
  Prepare(*shadow, touch);
  const bool is_free = IsFree(shadow->space);
  if (shadow->space != ir::Space::kGlobal && !IsNear(shadow->pending, touch) &&
      !(is_free && IsNear(shadow->stored, touch))) {
    if (is_free) Defer(shadow, {touch, now_});
    return std::nullopt;
  }
  if (IsSettled(*shadow, touch, now_)) return std::nullopt;
  Flush(*shadow, &touch, false);
  return Record(*shadow, touch, {}, now_, manner);
}

std::optional<ThreadRaces::Clash> ThreadRaces::Write(const std::shared_ptr<Shadow>& shadow, const Touch& touch,
                                                     const std::vector<uint8_t>& changes, Manner manner) {
  if (!manner.is_atomic && !manner.is_async && IsSettled(*shadow, touch, now_)) return std::nullopt;
  Prepare(*shadow, touch);
  Flush(*shadow, &touch, true);
  const bool is_alone = shadow->space != ir::Space::kGlobal && !manner.is_atomic && !manner.is_async &&
                        !IsNear(shadow->stored, touch) && !IsNear(shadow->loaded, touch) &&
                        !IsNear(shadow->pending, touch) && IsDisjoint(touch, static_cast<int>(changes.size()));
  Note(shadow->stored, touch);
  if (!is_alone) return Record(*shadow, touch, changes, now_, manner);
  Defer(shadow, {touch, now_, changes});
  return std::nullopt;
}

void ThreadRaces::Complete(Shadow& shadow, const Touch& touch, uint32_t time) {
  Prepare(shadow, touch);
  Note(shadow.stored, touch);
  ForEachUnit(shadow, touch, threads_, [&](int64_t unit, int thread, int /*lane*/) {
    Stamp& writer = shadow.writers[unit];
    if ((writer.flags & Stamp::kPending) != 0 && writer.thread == thread && writer.time <= time) {
      writer.flags ^= Stamp::kPending;
      writer.time = now_;
    }
    return std::optional<Clash>();
  });
}

}  // namespace tircheck::interpreter
