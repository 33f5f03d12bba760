// NVRTC, with the options that TVM gives it, and the first GPU of the CUDA driver.
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "backends/device/device.h"
#include "backends/device/library.h"

namespace tircheck::backends {
namespace {

// From cuda.h.
constexpr int kMajorCapability = 75;
constexpr int kMinorCapability = 76;
constexpr int kMaxDynamicSharedBytes = 8;
constexpr int kIllegalAddress = 700;
constexpr int kAssertionFailed = 710;
constexpr int kHardwareStackError = 714;
constexpr int kLaunchFailed = 719;

/// What nvcc would get from the host's headers.
constexpr const char* kPreamble = R"(#include <cuda/std/cstdint>
#include <cuda/std/limits>
using cuda::std::int8_t, cuda::std::int16_t, cuda::std::int32_t, cuda::std::int64_t;
using cuda::std::uint8_t, cuda::std::uint16_t, cuda::std::uint32_t, cuda::std::uint64_t;
#define __asm__ asm
#define __volatile__ volatile
#define INFINITY cuda::std::numeric_limits<float>::infinity()
#line 1
)";

std::vector<std::string> NvrtcFiles() {
  const char* chosen = std::getenv("CUDA_PATH");
  const std::string root = chosen ? chosen : "/usr/local/cuda";
  std::vector<std::string> files;
  for (const std::string& folder : {root + "/lib64/", root + "/lib/", std::string()}) {
    for (const char* version : {".13", ".12", ""}) files.push_back(folder + "libnvrtc.so" + version);
  }
  return files;
}

class Cuda : public Device {
 public:
  Cuda() {
    if (!nvrtc_) throw std::runtime_error("there is no NVRTC library (set CUDA_PATH to a CUDA toolkit)");
    int device = 0;
    if (!driver_ || driver_.Call("cuInit", 0U) != 0 || driver_.Call("cuDeviceGet", &device, 0) != 0) return;
    void* context = nullptr;
    driver_.Require("cuDevicePrimaryCtxRetain", &context, device);
    driver_.Require("cuCtxSetCurrent", context);
    int major = 0;
    int minor = 0;
    driver_.Require("cuDeviceGetAttribute", &major, kMajorCapability, device);
    driver_.Require("cuDeviceGetAttribute", &minor, kMinorCapability, device);
    arch_ = fmt::format("sm_{}{}", major, minor);
  }

  void Load(const std::string& source, const std::string& arch) override {
    // An architecture such as sm_90a has instructions that plain sm_90 lacks.
    const std::vector<char> binary = Compile(source, arch.starts_with(arch_) ? arch : arch_);
    if (arch_.empty()) throw std::runtime_error("the CUDA compiles, but there is no GPU to run it");
    if (module_) driver_.Require("cuModuleUnload", std::exchange(module_, nullptr));
    driver_.Require("cuModuleLoadData", &module_, binary.data());
  }

  void Run(std::span<char> memory, const std::vector<DeviceLaunch>& launches) override {
    if (memory.size() > capacity_) {
      if (std::exchange(capacity_, 0) > 0) driver_.Require("cuMemFree_v2", base_);
      driver_.Require("cuMemAlloc_v2", &base_, memory.size());
      capacity_ = memory.size();
    }
    driver_.Require("cuMemcpyHtoD_v2", base_, memory.data(), memory.size());
    for (const DeviceLaunch& launch : launches) Launch(launch);
    driver_.Require("cuMemcpyDtoH_v2", memory.data(), base_, memory.size());
  }

 private:
  std::vector<char> Compile(std::string source, const std::string& arch) const {
    constexpr std::string_view kHostHeader = "#include <cuda.h>";
    if (const size_t at = source.find(kHostHeader); at != std::string::npos) source.erase(at, kHostHeader.size());
    source.insert(0, kPreamble);
    Dl_info library{};
    dladdr(nvrtc_.Find("nvrtcVersion"), &library);
    const std::string headers = std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / "include";
    const std::vector<std::string> options = {
        "--gpu-architecture=" + arch, "-default-device", "--device-int128", "--use_fast_math", "-I" + headers,
        "-I" + headers + "/cccl",     "-I/usr/include"};
    std::vector<const char*> words;
    for (const std::string& option : options) words.push_back(option.c_str());
    void* program = nullptr;
    nvrtc_.Require("nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
    const bool failed = nvrtc_.Call("nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data()) != 0;
    size_t size = 0;
    nvrtc_.Require(failed ? "nvrtcGetProgramLogSize" : "nvrtcGetCUBINSize", program, &size);
    std::vector<char> result(size + 1);
    nvrtc_.Require(failed ? "nvrtcGetProgramLog" : "nvrtcGetCUBIN", program, result.data());
    nvrtc_.Require("nvrtcDestroyProgram", &program);
    if (failed) throw std::runtime_error("the CUDA does not compile: " + FirstError(result.data()));
    return result;
  }

  void Launch(const DeviceLaunch& launch) const {
    void* kernel = nullptr;
    driver_.Require("cuModuleGetFunction", &kernel, module_, launch.kernel.c_str());
    const auto dynamic_bytes = static_cast<unsigned>(launch.dynamic_bytes);
    if (dynamic_bytes > 0)
      driver_.Require("cuFuncSetAttribute", kernel, kMaxDynamicSharedBytes, static_cast<int>(dynamic_bytes));
    std::vector<uint64_t> values;
    for (const DeviceArgument& argument : launch.arguments)
      values.push_back(argument.value + (argument.is_buffer ? base_ : 0));
    std::vector<void*> parameters;
    for (uint64_t& value : values) parameters.push_back(&value);
    const auto extent = [&](int axis) { return static_cast<unsigned>(launch.extents[axis]); };
    driver_.Require("cuLaunchKernel", kernel, extent(3), extent(4), extent(5), extent(0), extent(1), extent(2),
                    dynamic_bytes, nullptr, parameters.data(), nullptr);
    const int status = driver_.Call("cuCtxSynchronize");
    if (status == kIllegalAddress || status == kAssertionFailed ||
        (status >= kHardwareStackError && status <= kLaunchFailed)) {
      const char* name = "an error";
      driver_.Call("cuGetErrorName", status, &name);
      throw KernelFault(fmt::format("{} in {}", name, launch.kernel));
    }
    if (status != 0) throw Library::Failure("cuCtxSynchronize", status);
  }

  Library nvrtc_{NvrtcFiles()};
  Library driver_{{"libcuda.so.1"}};
  /// The GPU's. Empty if there is none.
  std::string arch_;
  void* module_ = nullptr;
  uint64_t base_ = 0;
  size_t capacity_ = 0;
};

}  // namespace

std::unique_ptr<Device> OpenCuda() { return std::make_unique<Cuda>(); }

}  // namespace tircheck::backends
