// Where a campaign's tasks run.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace tircheck::fuzz {

/// A task or its result, as JSON.
struct Parcel {
  int64_t id;
  std::string text;
};

class Pool {
 public:
  virtual ~Pool() = default;

  /// How many tasks it can run at once. That may change.
  virtual int capacity() const = 0;
  /// Hands over tasks, and waits a moment for results. A task whose worker is lost is run again. Throws InputError.
  virtual std::vector<Parcel> Exchange(std::vector<Parcel> tasks) = 0;
};

/// `program` is our own executable, and `python` has TVM.
std::unique_ptr<Pool> OpenLocalPool(const std::string& program, const std::string& python, int jobs);
/// `python` has Dask. A worker runs `program` if it has that path, and otherwise its own `tircheck`.
std::unique_ptr<Pool> OpenDaskPool(const std::string& program, const std::string& python, const std::string& address);

}  // namespace tircheck::fuzz
