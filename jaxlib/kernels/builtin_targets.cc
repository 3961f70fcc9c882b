#include "jaxlib/kernels/builtin_targets.h"

#include "jaxlib/kernels/sort.h"

namespace jaxlib {

std::span<const NamedTarget> BuiltinTargets() {
  static constexpr NamedTarget kTargets[] = {
      {"jaxlib_sort", SortPermutation},
  };
  return kTargets;
}

}  // namespace jaxlib
