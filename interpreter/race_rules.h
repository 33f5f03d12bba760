// When an access to one unit of a Shadow races, and what it leaves there. Only thread_races.cc includes this.
#pragma once

#include <algorithm>

#include "interpreter/fault.h"
#include "interpreter/thread_races.h"

namespace tircheck::interpreter {

/// Read and Write return the access that this one races with, or null.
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

  bool IsSettled(int64_t unit, int thread) {
    const Stamp& writer = writers_[unit];
    return writer.time == me_.time && writer.flags == (is_free_ ? 3 : 1) * Stamp::kUnsettled &&
           (writer.thread == thread || !is_free_);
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
  static constexpr size_t kMostEchoWords = size_t{1} << 27;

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
    if ((writer.flags & Stamp::kEchoed) == 0 || shadow_.echoes[unit].first_time < block_time_) return false;
    const auto [first_time, place] = shadow_.echoes[unit];
    if (writer.time < block_time_ && first_time < window_) return true;
    const int warp = 1 << warp_shift_;
    const uint64_t peers = first_time < races_.warp_times_[thread]
                               ? ~uint64_t{0} >> (64 - warp) << (thread % 64 & -warp)
                               : uint64_t{1} << thread % 64;
    return (shadow_.echo_threads[place + thread / 64] & peers) != 0;
  }

  const Stamp* WriteSilently(int64_t unit, int thread, Stamp& writer, bool is_ordered) {
    if (!is_ordered) {
      const bool is_unsettled = writer.flags / Stamp::kUnsettled % 4 + Distance(writer, Me(thread, 0)) >= 3;
      if ((is_unsettled || (writer.flags & Stamp::kAtomic) != 0) && !IsOrdered(writer, thread)) return Blame(writer);
      Shadow::Echo& echo = shadow_.echoes[unit];
      std::vector<uint64_t>& bits = shadow_.echo_threads;
      const int words = (races_.threads_ + 63) / 64;
      if (echo.first_time < block_time_) {
        if (bits.size() > kMostEchoWords)
          throw LimitReached("a block repeats stores to more cells than the limit allows");
        echo = {me_.time, static_cast<uint32_t>(bits.size())};
        bits.resize(bits.size() + words);
      } else if ((writer.flags & Stamp::kEchoed) == 0) {
        echo.first_time = me_.time;
        std::fill_n(bits.begin() + echo.place, words, 0);
      }
      bits[echo.place + thread / 64] |= uint64_t{1} << thread % 64;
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
};

}  // namespace tircheck::interpreter
