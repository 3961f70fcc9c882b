#include "jaxlib/kernels/builtin_targets.h"

#include "jaxlib/kernels/sort.h"
#include "jaxlib/kernels/ticket.h"

namespace jaxlib {

std::span<const NamedTarget> BuiltinTargets() {
  static constexpr NamedTarget kTargets[] = {
      {"jaxlib_next_ticket", NextTicket},
      {"jaxlib_sort", SortPermutation},
  };
  return kTargets;
}

}  // namespace jaxlib
