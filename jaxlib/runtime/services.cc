#include "jaxlib/runtime/services.h"

#include "jaxlib/kernels/blas_library.h"
#include "jaxlib/kernels/gemm.h"
#include "jaxlib/runtime/abi.h"
#include "jaxlib/runtime/thread_pool.h"

namespace jaxlib {

extern "C" void jaxrt_parallel_for(RunContext*, LoopKernel kernel, void* frame,
                                   int64_t count, int64_t grain) {
  ThreadPool::Shared().ParallelFor(count, grain, kernel, frame);
}

extern "C" void jaxrt_gemm(RunContext* run, const GemmPlan* plan, const void* a,
                           const void* b, void* c) {
  const BlasLibrary* blas = LoadedBlas();
  if (blas == nullptr) {
    run->failure = "it multiplies matrices, but no BLAS library is loaded";
    return;
  }
  BlasForkGuard guard;
  Gemm(*blas, ThreadPool::Shared(), *plan, a, b, c);
}

std::vector<std::pair<const char*, uintptr_t>> RuntimeSymbols() {
  return {
      {"jaxrt_parallel_for", reinterpret_cast<uintptr_t>(&jaxrt_parallel_for)},
      {"jaxrt_gemm", reinterpret_cast<uintptr_t>(&jaxrt_gemm)},
  };
}

}  // namespace jaxlib
