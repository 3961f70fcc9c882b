// The functions of abi.h, and the table by which generated code finds them.

#ifndef JAXLIB_RUNTIME_SERVICES_H_
#define JAXLIB_RUNTIME_SERVICES_H_

#include <cstdint>
#include <utility>
#include <vector>

namespace jaxlib {

std::vector<std::pair<const char*, uintptr_t>> RuntimeSymbols();

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_SERVICES_H_
