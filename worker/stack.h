#pragma once

#include <pthread.h>

#include <cstddef>

namespace tircheck::worker {

/// For every thread that this process starts from now on.
inline void SetThreadStack(size_t mebibytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, mebibytes << 20);
  pthread_setattr_default_np(&attributes);
}

}  // namespace tircheck::worker
