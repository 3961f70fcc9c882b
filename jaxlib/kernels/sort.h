// The order of the elements of each row of a matrix, by a stable radix sort.

#ifndef JAXLIB_KERNELS_SORT_H_
#define JAXLIB_KERNELS_SORT_H_

#include "jaxlib/runtime/custom_call.h"

namespace jaxlib {

// Writes the int32 positions of the `count` least elements of each row, least
// first. Each operand, or key, is a `rows` by `length` matrix of unsigned
// integers; a later key breaks the ties of the earlier ones, and position
// breaks the rest.
//
// The config is native int64s: `rows`, `length`, `count`, and then each key's
// size in bytes. Throws std::invalid_argument or std::bad_alloc.
void SortPermutation(const CustomCall& call);

}  // namespace jaxlib

#endif  // JAXLIB_KERNELS_SORT_H_
