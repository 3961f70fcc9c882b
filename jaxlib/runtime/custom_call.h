// What a target of the IR's `custom_call` op sees, if it is part of jaxlib.
//
// A built-in target is a function of a `CustomCall`, with a row in the table of
// kernels/builtin_targets.cc. The call carries no types: whatever the target
// needs to know of shapes and dtypes, the lowering packs into the config.
//
//   void Negate(const CustomCall& call) {
//     if (call.operands.size() != 1 || call.results.size() != 1 ||
//         call.config.size() != sizeof(int64_t)) {
//       return call.Fail("negate was given a malformed call");
//     }
//     int64_t n;
//     std::memcpy(&n, call.config.data(), sizeof(n));
//     auto* x = static_cast<const float*>(call.operands[0]);
//     auto* y = static_cast<float*>(call.results[0]);
//     ThreadPool::Shared().ParallelFor(n, 4096, [&](int64_t i, int64_t end) {
//       for (; i < end; ++i) y[i] = -x[i];
//     });
//   }
//
// A target runs without the GIL, possibly on several threads at once. If it
// throws the run fails, but the body of a parallel loop must not throw.

#ifndef JAXLIB_RUNTIME_CUSTOM_CALL_H_
#define JAXLIB_RUNTIME_CUSTOM_CALL_H_

#include <span>
#include <string_view>

#include "jaxlib/runtime/abi.h"

namespace jaxlib {

// The buffers are dense and row-major, and no result overlaps another buffer.
struct CustomCall {
  // Makes the run fail. `reason` must outlive it, as a literal does.
  void Fail(const char* reason) const { run->failure = reason; }

  RunContext* run;
  std::span<const void* const> operands;
  std::span<void* const> results;
  std::string_view config;  // Not aligned.
};

using BuiltinTarget = void (*)(const CustomCall& call);

// The part of a run that needs the language from which it was started.
class RunCaller {
 public:
  // Fails the run if the user has interrupted it. Cheap, and thread-safe.
  virtual void PollInterrupt() = 0;

  // Makes a call whose target is not native code, or fails the run.
  virtual void CallHost(const char* name, const CustomCall& call) = 0;

 protected:
  ~RunCaller() = default;
};

}  // namespace jaxlib

#endif  // JAXLIB_RUNTIME_CUSTOM_CALL_H_
