// The custom-call targets that are native code, by name: the built-in ones, and
// those that other extensions register. Lookups take no lock, so they are safe
// on any thread and after a `fork`.

#ifndef JAXLIB_RUNTIME_TARGET_REGISTRY_H_
#define JAXLIB_RUNTIME_TARGET_REGISTRY_H_

#include <string_view>
#include <vector>

#include "jaxlib/runtime/custom_call.h"

namespace jaxlib {

// `out` is the memory of the only result, or else a `void**` of all of them.
using ExternalTarget = void (*)(void* out, const void** in);

// Replaces an earlier target of that name. Returns false, and does nothing, if
// the name is a built-in's. Calls must not overlap.
bool RegisterTarget(std::string_view name, ExternalTarget function);

bool HasTarget(std::string_view name);
std::vector<std::string_view> TargetNames();

// Tells whether there is such a target. Fails the run if the target throws.
bool CallTarget(std::string_view name, const CustomCall& call);

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_TARGET_REGISTRY_H_
