// Writes the structure of a pytree as Python would its containers, with `*` for
// each leaf: `{'a': *, 'b': (*, None)}`.

#ifndef JAXLIB_RUNTIME_PYTREE_PRINTER_H_
#define JAXLIB_RUNTIME_PYTREE_PRINTER_H_

#include <string>

#include "jaxlib/runtime/pytree.h"

namespace jaxlib {

std::string PrintTree(const Tree& tree);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_PYTREE_PRINTER_H_
