#include "interpreter/thread_races.h"

#include <algorithm>

#include "interpreter/fault.h"

namespace tircheck::interpreter {
namespace {

constexpr size_t kMostDeferred = 4096;
constexpr size_t kMostSpans = 16;

int Log2(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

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

/// What one access does to one unit. Each method returns the access that it races with, or null.
class ThreadRaces::Rules {
 public:
  Rules(const ThreadRaces& races, Shadow& shadow, int site, uint32_t time, Manner manner)
      : races_(races),
        shadow_(shadow),
        writers_(shadow.writers),
        readers_(shadow.readers),
        manner_(manner),
        is_free_(races.IsFree(shadow.space)),
        start_(shadow.space == ir::Space::kGlobal ? races.launch_time_ : races.block_time_),
        block_time_(races.block_time_),
        window_(is_free_ ? races.barrier_time_ : UINT32_MAX),
        warp_shift_(races.warp_shift_),
        me_{time, 0, static_cast<uint32_t>(site), manner.is_atomic ? uint32_t{Stamp::kAtomic} : 0} {}

  [[gnu::always_inline]] const Stamp* Read(int64_t unit, int thread) {
    const Stamp& writer = writers_[unit];
    if (IsPending(writer, thread) || (!IsOrdered(writer, thread) && !IsEchoed(unit, writer, thread)))
      return Blame(writer);
    std::array<Stamp, 2>& readers = readers_[unit];
    for (const Stamp& reader : readers) {
      if ((reader.flags & Stamp::kAtomic) != 0 && !IsOrdered(reader, thread)) return &reader;
    }
    Remember(readers, thread, 0);
    return nullptr;
  }

  [[gnu::always_inline]] const Stamp* Write(int64_t unit, int thread, bool changes) {
    Stamp& writer = writers_[unit];
    const bool is_ordered = IsOrdered(writer, thread) && !IsPending(writer, thread);
    if (!changes && !manner_.is_atomic) return WriteSilently(unit, thread, writer, is_ordered);
    if (!is_ordered && !AreAtomic(writer)) return Blame(writer);
    uint32_t latest = writer.time;
    // Memory that is only ever stored to needs no readers.
    if (manner_.is_atomic || shadow_.readers.bytes() > 0) {
      std::array<Stamp, 2>& readers = readers_[unit];
      for (const Stamp& reader : readers) {
        if (!IsOrdered(reader, thread) && !AreAtomic(reader)) return &reader;
        latest = std::max(latest, reader.time);
      }
      if (manner_.is_atomic) Remember(readers, thread, 0);
    }
    const uint32_t unsettled = latest < start_ ? 0 : latest < window_ ? 1 : latest < races_.warp_times_[thread] ? 2 : 3;
    writer = Me(thread, (manner_.is_async ? Stamp::kPending : 0) | unsettled * Stamp::kUnsettled);
    return nullptr;
  }

  void Remember(std::array<Stamp, 2>& readers, int thread, uint32_t flags) const {
    const Stamp me = Me(thread, flags);
    if (IsOrdered(readers[0], thread)) {
      readers[0] = me;
    } else if (IsOrdered(readers[1], thread) || Distance(readers[0], me) >= Distance(readers[0], readers[1])) {
      readers[1] = me;
    }
  }

  Clash Describe(const Stamp& rival, int thread) const {
    using enum Clash::Kind;
    const bool wrote = rival_is_writer_ || (rival.flags & Stamp::kSilentWrite) != 0;
    const std::vector<uint32_t>& starts = races_.block_times_;
    return {rival_is_writer_ && IsPending(rival, thread) ? kPending
            : (rival.flags & Stamp::kAtomic) != 0        ? kAtomic
            : wrote                                      ? kWrite
                                                         : kRead,
            static_cast<int>(rival.site), static_cast<int>(rival.thread),
            std::max<int64_t>(std::ranges::upper_bound(starts, rival.time) - starts.begin() - 1, 0)};
  }

 private:
  const Stamp* Blame(const Stamp& writer) {
    rival_is_writer_ = true;
    return &writer;
  }

  Stamp Me(int thread, uint32_t flags) const {
    return {me_.time, static_cast<uint32_t>(thread), me_.site, me_.flags | flags};
  }

  bool IsOrdered(const Stamp& earlier, int thread) const {
    if (earlier.time < block_time_) return earlier.time < start_;
    if (earlier.time < window_ || earlier.thread == thread) return true;
    return (earlier.thread ^ thread) >> warp_shift_ == 0 &&
           earlier.time < std::min(races_.warp_times_[earlier.thread], races_.warp_times_[thread]);
  }

  /// Within one group, asynchronous work follows the order of the program.
  bool IsPending(const Stamp& writer, int thread) const {
    return (writer.flags & Stamp::kPending) != 0 &&
           !(manner_.is_async && writer.time >= races_.commit_time_ && (writer.thread == thread || !is_free_));
  }

  bool AreAtomic(const Stamp& earlier) const { return (earlier.flags & me_.flags & Stamp::kAtomic) != 0; }

  int Distance(const Stamp& a, const Stamp& b) const {
    return std::min(a.time, b.time) < block_time_ ? 2 : (a.thread ^ b.thread) >> warp_shift_ != 0 ? 1 : 0;
  }

  /// Whether a store of the writer's value is ordered before this thread.
  bool IsEchoed(int64_t unit, const Stamp& writer, int thread) const {
    const auto found = (writer.flags & Stamp::kEchoed) != 0 ? shadow_.echoes.find(unit) : shadow_.echoes.end();
    if (found == shadow_.echoes.end() || found->second.first_time < block_time_) return false;
    const auto& [first_time, threads] = found->second;
    if (writer.time < block_time_ && first_time < window_) return true;
    const int warp = 1 << warp_shift_;
    const uint64_t peers = first_time < races_.warp_times_[thread]
                               ? ~uint64_t{0} >> (64 - warp) << (thread % 64 & -warp)
                               : uint64_t{1} << thread % 64;
    return (threads[thread / 64] & peers) != 0;
  }

  const Stamp* WriteSilently(int64_t unit, int thread, Stamp& writer, bool is_ordered) {
    if (!is_ordered) {
      const bool is_unsettled = writer.flags / Stamp::kUnsettled % 4 + Distance(writer, Me(thread, 0)) >= 3;
      if ((is_unsettled || (writer.flags & Stamp::kAtomic) != 0) && !IsOrdered(writer, thread)) return Blame(writer);
      if (std::exchange(echo_unit_, unit) != unit) echo_ = &shadow_.echoes[unit];
      Shadow::Echo& echo = *echo_;
      if ((writer.flags & Stamp::kEchoed) == 0 || echo.first_time < block_time_) {
        echo.first_time = me_.time;
        echo.threads.assign((races_.threads_ + 63) / 64, 0);
      }
      echo.threads[thread / 64] |= uint64_t{1} << thread % 64;
      writer.flags |= Stamp::kEchoed;
    }
    Remember(readers_[unit], thread, Stamp::kSilentWrite);
    return nullptr;
  }

  const ThreadRaces& races_;
  Shadow& shadow_;
  decltype(Shadow::writers)::Cursor writers_;
  decltype(Shadow::readers)::Cursor readers_;
  Manner manner_;
  bool is_free_;
  /// Nothing before this time can race: the start of the launch, or for a block's own memory that of the block.
  uint32_t start_;
  uint32_t block_time_;
  /// The block's accesses from this time on may be unordered.
  uint32_t window_;
  int warp_shift_;
  Stamp me_;
  bool rival_is_writer_ = false;
  /// The last entry of Shadow::echoes that was used.
  int64_t echo_unit_ = -1;
  Shadow::Echo* echo_ = nullptr;
};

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
    if (shadow.window < block_time_ && !shadow.echoes.empty()) {
      shadow.most_echoes = std::max(shadow.most_echoes, shadow.echoes.size());
      shadow.echoes.clear();
    }
    shadow.window = barrier_time_;
  }
  const int finer = shadow.unit_shift - Log2(touch.alignment);
  if (finer > 0) {
    Split(shadow.writers, finer);
    Split(shadow.readers, finer);
    for (const auto& [unit, echo] : std::exchange(shadow.echoes, {})) {
      for (int k = 0; k < 1 << finer; ++k) shadow.echoes[(unit << finer) + k] = echo;
    }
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
    return ForEachUnit(shadow, touch, width,
                       [&](int64_t unit, int thread, int /*lane*/) { return clash(rules.Read(unit, thread), thread); });
  }
  // Of the threads that share an entry, the first makes the change and the rest repeat it.
  const int repeats = width / given;
  return ForEachUnit(shadow, touch, width, [&](int64_t unit, int thread, int lane) {
    const bool changed = repeats == 1 ? changes[lane] != 0 : lane % repeats == 0 && changes[lane / repeats] != 0;
    return clash(rules.Write(unit, thread, changed), thread);
  });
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
  Flush(*shadow, &touch, false);
  return Record(*shadow, touch, {}, now_, manner);
}

std::optional<ThreadRaces::Clash> ThreadRaces::Write(const std::shared_ptr<Shadow>& shadow, const Touch& touch,
                                                     const std::vector<uint8_t>& changes, Manner manner) {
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
