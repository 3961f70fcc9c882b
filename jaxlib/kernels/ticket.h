// A number that no earlier call in this process got, to key a random stream.

#ifndef JAXLIB_KERNELS_TICKET_H_
#define JAXLIB_KERNELS_TICKET_H_

#include "jaxlib/runtime/custom_call.h"

namespace jaxlib {

// Takes no operand, and writes one uint64.
void NextTicket(const CustomCall& call);

}  // namespace jaxlib

#endif  // JAXLIB_KERNELS_TICKET_H_
