#include "fuzz/campaign/pool.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "fuzz/campaign/server.h"
#include "report/fields.h"
#include "worker/child.h"
#include "worker/python_command.h"

namespace tircheck::fuzz {
namespace {

using worker::Child;
using worker::Reply;

/// One thread for each worker, which only waits for it. They are not joined: a Ctrl-C must not wait for a long task.
class LocalPool : public Pool {
 public:
  LocalPool(const std::vector<std::string>& command, int jobs) : jobs_(jobs) {
    for (int job = 0; job < jobs; ++job) std::thread(Work, queues_, command).detach();
  }
  ~LocalPool() override {
    const std::scoped_lock lock(queues_->mutex);
    queues_->is_closed = true;
    queues_->changed.notify_all();
  }

  int capacity() const override { return jobs_; }

  std::vector<Parcel> Exchange(std::vector<Parcel> tasks) override {
    std::unique_lock lock(queues_->mutex);
    queues_->tasks.insert(queues_->tasks.end(), tasks.begin(), tasks.end());
    queues_->changed.notify_all();
    queues_->changed.wait_for(lock, std::chrono::milliseconds(200), [&] { return !queues_->results.empty(); });
    return std::exchange(queues_->results, {});
  }

 private:
  struct Queues {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Parcel> tasks;
    std::vector<Parcel> results;
    bool is_closed = false;
  };

  static std::string Ask(std::optional<Child>& child, const std::vector<std::string>& command,
                         const std::string& task) {
    report::FieldWriter failure;
    try {
      Reply reply{Reply::State::kDied};
      for (int attempt = 0; attempt < 3; ++attempt) {
        if (!child || !child->is_alive())
          child.emplace(command, worker::Descriptor(memfd_create("unused", MFD_CLOEXEC)));
        // The worker keeps its own time.
        reply = child->Ask(task, 1e9);
        if (reply.state == Reply::State::kAnswered) return reply.text;
      }
      failure("error", "a worker keeps dying: " + reply.text);
    } catch (const std::runtime_error& error) {
      failure("error", std::string(error.what()));
    }
    return failure.Finish();
  }

  static void Work(const std::shared_ptr<Queues>& queues, const std::vector<std::string>& command) {
    std::optional<Child> child;
    for (std::unique_lock lock(queues->mutex);;) {
      queues->changed.wait(lock, [&] { return queues->is_closed || !queues->tasks.empty(); });
      if (queues->is_closed) return;
      Parcel parcel = std::move(queues->tasks.front());
      queues->tasks.pop_front();
      lock.unlock();
      parcel.text = Ask(child, command, parcel.text);
      lock.lock();
      queues->results.push_back(std::move(parcel));
      queues->changed.notify_all();
    }
  }

  int jobs_;
  std::shared_ptr<Queues> queues_ = std::make_shared<Queues>();
};

/// python/tircheck/_cluster.py is the other end.
class DaskPool : public Pool {
 public:
  DaskPool(std::string program, const std::string& python, std::string address)
      : program_(std::move(program)),
        python_(python),
        address_(std::move(address)),
        child_(worker::PythonCommand(python, worker::Script::kCluster),
               worker::Descriptor(memfd_create("unused", MFD_CLOEXEC))) {}

  int capacity() const override { return threads_; }

  std::vector<Parcel> Exchange(std::vector<Parcel> tasks) override {
    std::vector<int64_t> ids;
    std::vector<std::string> texts;
    for (Parcel& task : tasks) {
      ids.push_back(task.id);
      texts.push_back(std::move(task.text));
    }
    report::FieldWriter request;
    request("address", address_);
    request("program", program_);
    request("ids", ids);
    request("tasks", texts);
    const Reply reply = child_.Ask(request.Finish(), 300);
    if (reply.state != Reply::State::kAnswered)
      throw InputError(
          fmt::format("{} cannot run Dask's client ({}); it needs the package `distributed`", python_, reply.text));
    const rapidjson::Document answer = report::ParseJson(reply.text, python_);
    const report::FieldReader field(answer, python_);
    if (field.Has("error"))
      throw InputError(fmt::format("the scheduler at {}: {}", address_, field.Get<std::string>("error")));
    threads_ = static_cast<int>(field.Get<uint64_t>("threads"));
    field("ids", ids = {});
    field("replies", texts = {});
    std::vector<Parcel> results;
    for (size_t i = 0; i < ids.size(); ++i) results.push_back({ids[i], std::move(texts.at(i))});
    return results;
  }

 private:
  std::string program_;
  std::string python_;
  std::string address_;
  Child child_;
  int threads_ = 0;
};

}  // namespace

std::unique_ptr<Pool> OpenLocalPool(const std::string& program, const std::string& python, int jobs) {
  return std::make_unique<LocalPool>(std::vector<std::string>{program, kServeCommand, python}, jobs);
}

std::unique_ptr<Pool> OpenDaskPool(const std::string& program, const std::string& python, const std::string& address) {
  return std::make_unique<DaskPool>(program, python, address);
}

}  // namespace tircheck::fuzz
