// The first GPU of any OpenCL platform, or else the first device.
#include <array>
#include <map>

#include "backends/device/device.h"
#include "backends/device/library.h"

namespace tircheck::backends {
namespace {

// From CL/cl.h.
constexpr uint64_t kGpuDevices = 1 << 2;
constexpr uint64_t kAllDevices = 0xffffffff;
constexpr uint64_t kReadWrite = 1 << 0;
constexpr uint64_t kCopyHostPointer = 1 << 5;
constexpr unsigned kBuildLog = 0x1183;
constexpr unsigned kRegion = 0x1220;

using Handle = std::shared_ptr<void>;

class OpenCl : public Device {
 public:
  OpenCl() {
    if (!cl_) throw std::runtime_error("there is no OpenCL library (on Debian, install pocl-opencl-icd)");
    std::array<void*, 32> platforms{};
    cl_.Call("clGetPlatformIDs", unsigned{platforms.size()}, platforms.data(), nullptr);
    for (const uint64_t type : {kGpuDevices, kAllDevices}) {
      for (void* platform : platforms) {
        if (platform && !device_) cl_.Call("clGetDeviceIDs", platform, type, 1U, &device_, nullptr);
      }
    }
    if (!device_) throw std::runtime_error("there is no OpenCL device (on Debian, install pocl-opencl-icd)");
    context_ = Create("clCreateContext", "clReleaseContext", nullptr, 1U, &device_, nullptr, nullptr);
    queue_ = Create("clCreateCommandQueue", "clReleaseCommandQueue", context_.get(), device_, uint64_t{0});
  }

  void Load(const std::string& source, const std::string& /*arch*/) override {
    const char* text = source.c_str();
    kernels_.clear();
    program_ = Create("clCreateProgramWithSource", "clReleaseProgram", context_.get(), 1U, &text, nullptr);
    if (cl_.Call("clBuildProgram", program_.get(), 1U, &device_, nullptr, nullptr, nullptr) == 0) return;
    size_t size = 0;
    cl_.Require("clGetProgramBuildInfo", program_.get(), device_, kBuildLog, size, nullptr, &size);
    std::vector<char> log(size + 1);
    cl_.Require("clGetProgramBuildInfo", program_.get(), device_, kBuildLog, size, log.data(), nullptr);
    throw std::runtime_error("the OpenCL does not compile: " + FirstError(log.data()));
  }

  void Run(std::span<char> memory, const std::vector<DeviceLaunch>& launches) override {
    const Handle whole = Create("clCreateBuffer", "clReleaseMemObject", context_.get(), kReadWrite | kCopyHostPointer,
                                memory.size(), memory.data());
    std::map<uint64_t, Handle> buffers;
    for (const DeviceLaunch& launch : launches) {
      Handle& kernel = kernels_[launch.kernel];
      if (!kernel) kernel = Create("clCreateKernel", "clReleaseKernel", program_.get(), launch.kernel.c_str());
      unsigned position = 0;
      for (const DeviceArgument& argument : launch.arguments) {
        if (!argument.is_buffer) {
          cl_.Require("clSetKernelArg", kernel.get(), position++, size_t{argument.bytes}, &argument.value);
          continue;
        }
        const std::array<size_t, 2> region = {argument.value, argument.bytes};
        Handle& buffer = buffers[argument.value];
        if (!buffer)
          buffer = Create("clCreateSubBuffer", "clReleaseMemObject", whole.get(), kReadWrite, kRegion, &region);
        const void* handle = buffer.get();
        cl_.Require("clSetKernelArg", kernel.get(), position++, sizeof(handle), &handle);
      }
      std::array<size_t, 3> local{};
      std::array<size_t, 3> global{};
      for (size_t axis = 0; axis < local.size(); ++axis) {
        local[axis] = launch.extents[axis];
        global[axis] = local[axis] * launch.extents[local.size() + axis];
      }
      cl_.Require("clEnqueueNDRangeKernel", queue_.get(), kernel.get(), 3U, nullptr, global.data(), local.data(), 0U,
                  nullptr, nullptr);
    }
    // OpenCL has no status that tells a kernel's fault from a lack of resources, so none is a KernelFault.
    cl_.Require("clFinish", queue_.get());
    cl_.Require("clEnqueueReadBuffer", queue_.get(), whole.get(), 1U, size_t{0}, memory.size(), memory.data(), 0U,
                nullptr, nullptr);
  }

 private:
  template <typename... Arguments>
  Handle Create(const char* maker, const char* releaser, Arguments... arguments) {
    int status = 0;
    void* object = cl_.Call<void*>(maker, arguments..., &status);
    if (status != 0) throw Library::Failure(maker, status);
    return {object, [this, releaser](void* old) { cl_.Call(releaser, old); }};
  }

  Library cl_{{"libOpenCL.so.1"}};
  void* device_ = nullptr;
  Handle context_;
  Handle queue_;
  Handle program_;
  std::map<std::string, Handle> kernels_;
};

}  // namespace

std::unique_ptr<Device> OpenOpenCl() { return std::make_unique<OpenCl>(); }

}  // namespace tircheck::backends
