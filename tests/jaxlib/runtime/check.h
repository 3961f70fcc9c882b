// The assertion of the C++ tests. Unlike `assert`, no build mode removes it.

#ifndef TESTS_JAXLIB_RUNTIME_CHECK_H_
#define TESTS_JAXLIB_RUNTIME_CHECK_H_

#include <cstdio>
#include <cstdlib>

#define CHECK(...)                                                    \
  do {                                                                \
    if (!(__VA_ARGS__)) {                                             \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, \
                   #__VA_ARGS__);                                     \
      std::_Exit(1);                                                  \
    }                                                                 \
  } while (false)

#endif  // TESTS_JAXLIB_RUNTIME_CHECK_H_
