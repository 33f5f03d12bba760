// Compiles kernels and runs them on real hardware. All of this happens in a child process.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace tircheck::backends {

struct DeviceArgument {
  bool is_buffer;
  /// Where a buffer starts in the memory, or a scalar's bits.
  uint64_t value;
  uint64_t bytes;
};

struct DeviceLaunch {
  std::string kernel;
  /// Threads along x, y and z, and then blocks.
  std::vector<int64_t> extents;
  uint64_t dynamic_bytes;
  std::vector<DeviceArgument> arguments = {};
};

/// The device stopped a kernel for what it did.
class KernelFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Its functions throw std::runtime_error.
class Device {
 public:
  virtual ~Device() = default;

  virtual void Load(const std::string& source, const std::string& arch) = 0;
  /// Copies the memory to the device, makes the launches in order, and copies it back.
  virtual void Run(std::span<char> memory, const std::vector<DeviceLaunch>& launches) = 0;
};

std::unique_ptr<Device> OpenOpenCl();
std::unique_ptr<Device> OpenCuda();

/// The line of a compiler's log that says most.
std::string FirstError(const std::string& log);

/// Answers the requests of a worker::Child until there are no more.
void ServeDevice();

}  // namespace tircheck::backends
