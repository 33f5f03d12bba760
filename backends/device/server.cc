#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "backends/device/device.h"
#include "report/fields.h"
#include "worker/child.h"
#include "worker/stack.h"

namespace tircheck::backends {
namespace {

using report::FieldReader;

constexpr const char* kRequest = "a request";

std::vector<DeviceLaunch> LaunchesOf(const FieldReader& request) {
  std::vector<DeviceLaunch> launches;
  for (const rapidjson::Value& item : request.List("launches")) {
    const FieldReader field(item, kRequest);
    launches.push_back({field.Get<std::string>("kernel"), field.Get<std::vector<int64_t>>("extents"),
                        field.Get<uint64_t>("dynamic_bytes")});
    for (const rapidjson::Value& value : field.List("arguments")) {
      const FieldReader part(value, kRequest);
      launches.back().arguments.push_back(
          {part.Get<bool>("is_buffer"), part.Get<uint64_t>("value"), part.Get<uint64_t>("bytes")});
    }
  }
  return launches;
}

class Server {
 public:
  void Answer(const FieldReader& request) {
    if (request.Get<std::string>("do") == "load") {
      const auto kind = request.Get<std::string>("kind");
      std::unique_ptr<Device>& device = devices_[kind];
      if (!device) device = kind == "cuda" ? OpenCuda() : OpenOpenCl();
      loaded_ = device.get();
      return loaded_->Load(request.Get<std::string>("source"), request.Get<std::string>("arch"));
    }
    const auto bytes = request.Get<uint64_t>("bytes");
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, worker::kMemoryDescriptor, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    const std::shared_ptr<void> mapping(start, [bytes](void* address) { munmap(address, bytes); });
    loaded_->Run({static_cast<char*>(start), bytes}, LaunchesOf(request));
  }

 private:
  std::map<std::string, std::unique_ptr<Device>> devices_;
  Device* loaded_ = nullptr;
};

}  // namespace

std::string FirstError(const std::string& log) {
  const size_t error = log.find("error");
  const size_t start = error == std::string::npos ? 0 : log.rfind('\n', error) + 1;
  return log.substr(start, std::min<size_t>(log.find('\n', start) - start, 400));
}

void ServeDevice() {
  // A device that is the CPU keeps the private arrays of a whole block on one thread's stack.
  worker::SetThreadStack(512);
  FILE* requests = fdopen(worker::kLineDescriptor, "r");
  Server server;
  char* line = nullptr;
  for (size_t capacity = 0; requests && getline(&line, &capacity, requests) > 0;) {
    const rapidjson::Document document = report::ParseJson(line, kRequest);
    const FieldReader request(document, kRequest);
    report::FieldWriter reply;
    alarm(request.Get<uint64_t>("alarm"));
    try {
      server.Answer(request);
    } catch (const KernelFault& fault) {
      reply("crashed", std::string(fault.what()));
    } catch (const std::exception& error) {
      reply("error", std::string(error.what()));
    }
    alarm(0);
    dprintf(worker::kLineDescriptor, "%s\n", reply.Finish().c_str());
  }
  std::free(line);
}

}  // namespace tircheck::backends
