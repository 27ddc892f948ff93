#pragma once

#include <pthread.h>

namespace gpuwhy::inject {

// The calling thread's own T. Unlike a thread_local object, it can still be asked for while the thread or the program
// is ending, and other destructors call into PyTorch or CUDA.
template <typename T>
T& per_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* value) { delete static_cast<T*>(value); });
    return made;
  }();
  auto* value = static_cast<T*>(pthread_getspecific(key));
  if (value == nullptr) pthread_setspecific(key, value = new T);
  return *value;
}

}  // namespace gpuwhy::inject
