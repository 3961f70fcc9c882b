// The state outside a call's arguments that decides how it may be cached. The
// front end puts its configuration in the two keys. All of it needs the GIL.

#ifndef JAXLIB_RUNTIME_JIT_CONTEXT_H_
#define JAXLIB_RUNTIME_JIT_CONTEXT_H_

#include "jaxlib/runtime/python.h"

namespace jaxlib {

// A hashable Python object, with its hash.
struct ContextKey {
  PyObject* object;  // Borrowed, and valid until Python code next runs.
  size_t hash;
};

ContextKey GlobalContext();
ContextKey ThreadContext();
void SetGlobalContext(PyObject* key);
void SetThreadContext(PyObject* key);

// Whether this thread's calls skip the cache, as they must under a trace.
bool& ThreadBypass();

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_JIT_CONTEXT_H_
