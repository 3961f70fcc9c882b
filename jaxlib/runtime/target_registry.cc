#include "jaxlib/runtime/target_registry.h"

#include <atomic>
#include <exception>
#include <new>
#include <string>

#include "jaxlib/kernels/builtin_targets.h"
#include "jaxlib/runtime/memory.h"

namespace jaxlib {
namespace {

// A list that only grows, and is never freed.
struct Entry {
  const std::string name;
  std::atomic<ExternalTarget> function;
  Entry* const older;
};

std::atomic<Entry*> newest = nullptr;

Entry* FindExternal(std::string_view name) {
  Entry* entry = newest;
  while (entry != nullptr && entry->name != name) entry = entry->older;
  return entry;
}

BuiltinTarget FindBuiltin(std::string_view name) {
  for (const NamedTarget& target : BuiltinTargets()) {
    if (target.name == name) return target.function;
  }
  return nullptr;
}

void CallExternal(ExternalTarget function, const CustomCall& call) {
  void* out = call.results.size() == 1
                  ? call.results[0]
                  : const_cast<void**>(call.results.data());
  function(out, const_cast<const void**>(call.operands.data()));
}

}  // namespace

bool RegisterTarget(std::string_view name, ExternalTarget function) {
  if (FindBuiltin(name) != nullptr) return false;
  if (Entry* entry = FindExternal(name)) {
    entry->function = function;
  } else {
    newest = new Entry{std::string(name), function, newest};
  }
  return true;
}

bool HasTarget(std::string_view name) {
  return FindBuiltin(name) != nullptr || FindExternal(name) != nullptr;
}

std::vector<std::string_view> TargetNames() {
  std::vector<std::string_view> names;
  for (const NamedTarget& target : BuiltinTargets()) {
    names.push_back(target.name);
  }
  for (Entry* entry = newest; entry != nullptr; entry = entry->older) {
    names.push_back(entry->name);
  }
  return names;
}

bool CallTarget(std::string_view name, const CustomCall& call) {
  // Generated code has no tables with which to unwind it.
  constexpr const char* kNoMemory = "a custom call ran out of memory";
  try {
    if (BuiltinTarget builtin = FindBuiltin(name)) {
      builtin(call);
    } else if (Entry* entry = FindExternal(name)) {
      CallExternal(entry->function, call);
    } else {
      return false;
    }
  } catch (const OutOfMemory&) {
    call.Fail(kNoMemory);
  } catch (const std::bad_alloc&) {
    call.Fail(kNoMemory);
  } catch (const std::exception&) {
    call.Fail("a custom call threw a C++ exception");
  }
  return true;
}

}  // namespace jaxlib
