#include "jaxlib/kernels/ticket.h"

#include <atomic>
#include <cstdint>

#include "jaxlib/runtime/custom_call.h"

namespace jaxlib {

void NextTicket(const CustomCall& call) {
  if (call.results.size() != 1) return call.Fail("a ticket is one result");
  static std::atomic<uint64_t> next = 0;
  *static_cast<uint64_t*>(call.results[0]) = next++;
}

}  // namespace jaxlib
