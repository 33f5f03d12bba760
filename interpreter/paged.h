// An array that is all zeros until touched, and takes memory only for the pages that are.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace tircheck::interpreter {

template <typename Item>
class Paged {
 public:
  static constexpr int kPageShift = 8;
  static constexpr int64_t kPageItems = int64_t{1} << kPageShift;

  /// `position` is not negative.
  Item& operator[](int64_t position) {
    const int64_t number = position >> kPageShift;
    Recent& recent = recent_[static_cast<uint32_t>(number) % kRecent];
    if (recent.number != number) recent = {number, Find(number)};
    return recent.items[position & (kPageItems - 1)];
  }

  /// Quicker for a walk in which neighbours mostly share a page.
  class Cursor {
   public:
    explicit Cursor(Paged& paged) : paged_(paged) {}

    Item& operator[](int64_t position) {
      if (position >> kPageShift != number_) {
        number_ = position >> kPageShift;
        items_ = &paged_[number_ << kPageShift];
      }
      return items_[position & (kPageItems - 1)];
    }

   private:
    Paged& paged_;
    int64_t number_ = -1;
    Item* items_ = nullptr;
  };

  int64_t bytes() const { return static_cast<int64_t>(pages_.size() * sizeof(Page)); }

  /// Calls `visit` with the position and the item, for all of each page that was touched.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [number, page] : pages_) {
      for (int64_t i = 0; i < kPageItems; ++i) visit((number << kPageShift) + i, (*page)[i]);
    }
  }

 private:
  /// A prime, so that the rows of a tile do not displace each other.
  static constexpr uint32_t kRecent = 127;
  using Page = std::array<Item, kPageItems>;
  struct Recent {
    int64_t number = -1;
    Item* items = nullptr;
  };

  [[gnu::noinline]] Item* Find(int64_t number) {
    std::unique_ptr<Page>& page = pages_[number];
    if (!page) page = std::make_unique<Page>();
    return page->data();
  }

  std::unordered_map<int64_t, std::unique_ptr<Page>> pages_;
  std::array<Recent, kRecent> recent_;
};

}  // namespace tircheck::interpreter
