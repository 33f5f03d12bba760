#include "interpreter/words.h"

#include <algorithm>
#include <deque>
#include <mutex>

namespace tircheck::interpreter {
namespace {

constexpr int64_t kLeastSpareWords = int64_t{1} << 13;
constexpr int64_t kMostSpareWords = int64_t{3} << 24;
constexpr size_t kMostSpareBlocks = 128;
constexpr int64_t kAlignmentSlack = 7;

/// No thread waits for it: one that is busy, or was when the process forked, is passed over.
struct SpareBlocks {
  std::mutex mutex;
  /// The oldest first.
  std::deque<std::pair<int64_t, Word*>> blocks;
  int64_t words = 0;
};

SpareBlocks& Spare() {
  // Threads may still give blocks back while the process ends.
  static auto* const kSpare = new SpareBlocks;
  return *kSpare;
}

Word* TakeBlock(int64_t count) {
  if (SpareBlocks& spare = Spare(); count >= kLeastSpareWords) {
    if (const std::unique_lock lock(spare.mutex, std::try_to_lock); lock) {
      const auto found = std::ranges::find_last(spare.blocks, count, &std::pair<int64_t, Word*>::first);
      if (!found.empty()) {
        Word* block = found.front().second;
        spare.blocks.erase(found.begin());
        spare.words -= count;
        return block;
      }
    }
  }
  return new Word[count + kAlignmentSlack];
}

}  // namespace

Words::Words(int64_t count) {
  // Blocks of nearly one size are alike.
  if (count >= kLeastSpareWords) {
    const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)) / 4);
    count = (count + step - 1) / step * step;
  }
  owned_ = {TakeBlock(count), {count}};
  aligned_ = owned_.get() + -reinterpret_cast<uintptr_t>(owned_.get()) % 64 / sizeof(Word);
}

void Words::GiveBack::operator()(Word* block) const {
  SpareBlocks& spare = Spare();
  std::unique_lock lock(spare.mutex, std::defer_lock);
  if (count < kLeastSpareWords || count > kMostSpareWords / 2 || !lock.try_lock()) return delete[] block;
  spare.blocks.emplace_back(count, block);
  for (spare.words += count; spare.words > kMostSpareWords || spare.blocks.size() > kMostSpareBlocks;
       spare.blocks.pop_front()) {
    spare.words -= spare.blocks.front().first;
    delete[] spare.blocks.front().second;
  }
}

}  // namespace tircheck::interpreter
