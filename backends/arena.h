// The memory in which generated code finds its buffers. A child process maps it too.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "interpreter/allocation.h"
#include "worker/child.h"

namespace tircheck::backends {

class Arena {
 public:
  /// The least gap round a buffer, and the alignment of each.
  static constexpr int64_t kGuardBytes = 4096;

  struct Region {
    std::string name;
    int64_t start;
    int64_t bytes;
  };

  Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  const worker::Descriptor& file() const { return file_; }
  int64_t bytes() const { return bytes_; }

  void Clear();
  /// A buffer full of noise, as its guard zones are. Throws LimitReached.
  Region Add(std::string name, int64_t bytes);
  /// A buffer that holds what the storage does.
  Region Add(const interpreter::Storage& storage);

  /// Gives each cell the value that it has in a region, and keeps what else the domain knows of it.
  void CopyOut(const Region& region, interpreter::Allocation& cells) const;
  /// "writes 4 bytes before the start of B", if a guard zone has changed.
  std::optional<std::string> FindStrayWrite() const;

 private:
  worker::Descriptor file_;
  unsigned char* data_;
  int64_t bytes_ = 0;
  int64_t capacity_ = 0;
  std::vector<Region> regions_;
};

}  // namespace tircheck::backends
