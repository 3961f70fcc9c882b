// The table of custom-call targets that are part of jaxlib.

#ifndef JAXLIB_KERNELS_BUILTIN_TARGETS_H_
#define JAXLIB_KERNELS_BUILTIN_TARGETS_H_

#include <span>
#include <string_view>

#include "jaxlib/runtime/custom_call.h"

namespace jaxlib {

struct NamedTarget {
  std::string_view name;
  BuiltinTarget function;
};

std::span<const NamedTarget> BuiltinTargets();

}  // namespace jaxlib

#endif  // JAXLIB_KERNELS_BUILTIN_TARGETS_H_
