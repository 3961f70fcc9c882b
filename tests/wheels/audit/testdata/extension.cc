// A stand-in for an extension module. Each macro adds one fault.

#include <stddef.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

extern "C" long getrandom(void* buffer, size_t length, unsigned flags);

#ifdef STRAY_EXPORT
EXPORT int stray_function() { return 1; }
#endif

EXPORT long PyInit_native(void* buffer) {
#ifdef NEW_SYMBOL
  return getrandom(buffer, 1, 0);  // Since glibc 2.25.
#else
  return buffer != nullptr;
#endif
}
