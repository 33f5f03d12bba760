#include "python/large_stack.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <exception>
#include <new>
#include <utility>

namespace tircheck::python {
namespace {

constexpr size_t kStackBytes = size_t{128} << 20;

struct Stack {
  Stack() {
    if (memory == MAP_FAILED) throw std::bad_alloc();
    mprotect(memory, getpagesize(), PROT_NONE);
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() { munmap(memory, kStackBytes); }

  void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  /// Null while it is not in use.
  const std::function<void()>* work = nullptr;
  std::exception_ptr error;
};

Stack& OwnStack() {
  thread_local Stack stack;
  return stack;
}

void Start() {
  Stack& stack = OwnStack();
  try {
    (*stack.work)();
  } catch (...) {
    stack.error = std::current_exception();
  }
}

}  // namespace

void OnLargeStack(const std::function<void()>& work) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  // They cannot follow a change of stacks.
  return work();
#endif
  Stack& stack = OwnStack();
  if (stack.work) return work();
  stack.work = &work;
  ucontext_t caller;
  ucontext_t callee;
  getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack.memory, .ss_size = kStackBytes};
  callee.uc_link = &caller;
  makecontext(&callee, Start, 0);
  swapcontext(&caller, &callee);
  stack.work = nullptr;
  if (stack.error) std::rethrow_exception(std::exchange(stack.error, nullptr));
}

}  // namespace tircheck::python
