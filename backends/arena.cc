#include "backends/arena.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "interpreter/fault.h"
#include "ir/text.h"

namespace tircheck::backends {
namespace {

using interpreter::Allocation;
using interpreter::Word;

constexpr int64_t kMaxBytes = int64_t{1} << 30;
/// A prime, so that a stray copy from one guard zone to another shows.
constexpr int64_t kNoiseBytes = 65521;

const std::vector<unsigned char>& Noise() {
  static const std::vector<unsigned char> noise = [] {
    std::vector<unsigned char> bytes;
    // None is zero, which is what a stray write most often stores.
    for (int64_t i = 0; i < kNoiseBytes; ++i) bytes.push_back(interpreter::Mix(i, 0) % 255 + 1);
    return bytes;
  }();
  return noise;
}

}  // namespace

Arena::Arena()
    : file_(memfd_create("buffers", MFD_CLOEXEC)),
      data_(static_cast<unsigned char*>(mmap(nullptr, kMaxBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0))) {
  if (data_ == MAP_FAILED) throw std::bad_alloc();
}

Arena::~Arena() { munmap(data_, kMaxBytes); }

void Arena::Clear() {
  regions_.clear();
  bytes_ = 0;
  // So that it is never empty, which nothing could map.
  Add("", 0);
}

Arena::Region Arena::Add(std::string name, int64_t bytes) {
  const int64_t start = bytes_ + kGuardBytes;
  const int64_t end = start + (std::min(bytes, kMaxBytes) + 2 * kGuardBytes - 1) / kGuardBytes * kGuardBytes;
  if (end > kMaxBytes) throw interpreter::LimitReached("its buffers are larger than the limit of 1 GiB");
  if (end > capacity_ && posix_fallocate(file_.get(), 0, end) != 0) throw std::bad_alloc();
  capacity_ = std::max(capacity_, end);
  while (bytes_ < end) {
    const int64_t phase = bytes_ % kNoiseBytes;
    const int64_t count = std::min(kNoiseBytes - phase, end - bytes_);
    std::memcpy(data_ + bytes_, Noise().data() + phase, count);
    bytes_ += count;
  }
  return regions_.emplace_back(Region{std::move(name), start, bytes});
}

Arena::Region Arena::Add(const interpreter::Storage& storage) {
  const int size = storage.type.element_bytes();
  Region region = Add(storage.name, storage.cells * size);
  std::array<Word, Allocation::kPageCells> words{};
  for (int64_t first = 0; first < storage.cells; first += std::ssize(words)) {
    const int64_t count = std::min<int64_t>(std::ssize(words), storage.cells - first);
    storage.fill(first, count, words.data());
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t bits = interpreter::ToBits(storage.type, words[i]);
      std::memcpy(data_ + region.start + (first + i) * size, &bits, size);
    }
  }
  return region;
}

void Arena::CopyOut(const Region& region, Allocation& cells) const {
  const int size = cells.type().element_bytes();
  for (int64_t i = 0; i < region.bytes / size; ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, data_ + region.start + i * size, size);
    interpreter::Cell cell = cells.Get(i);
    const Word value = interpreter::FromBits(cells.type(), bits);
    if (value == cell[0]) continue;
    cell[0] = value;
    cells.Set(i, cell);
    cells.was_written = true;
  }
}

std::optional<std::string> Arena::FindStrayWrite() const {
  const auto find = [&](int64_t from, int64_t to) {
    while (from < to) {
      const int64_t count = std::min(kNoiseBytes - from % kNoiseBytes, to - from);
      const unsigned char* noise = Noise().data() + from % kNoiseBytes;
      if (std::memcmp(data_ + from, noise, count) != 0)
        return std::mismatch(data_ + from, data_ + from + count, noise).first - data_;
      from += count;
    }
    return to;
  };
  for (size_t i = 1; i < regions_.size(); ++i) {
    const auto& [name, start, bytes] = regions_[i];
    const int64_t end = i + 1 < regions_.size() ? regions_[i + 1].start - kGuardBytes : bytes_;
    if (const int64_t at = find(i == 1 ? 0 : start - kGuardBytes, start); at < start)
      return fmt::format("writes {} before the start of {}", Count(start - at, "byte"), name);
    if (const int64_t at = find(start + bytes, end); at < end)
      return fmt::format("writes at byte {} of {}, which has {}", at - start, name, Count(bytes, "byte"));
  }
  return std::nullopt;
}

}  // namespace tircheck::backends
