#include "jaxlib/runtime/thread_pool.h"

#include <pthread.h>
#include <signal.h>

#include <algorithm>
#include <chrono>
#include <exception>

#include "jaxlib/runtime/host_limits.h"

namespace jaxlib {
namespace {

// The fields of `ThreadPool::state_`.
constexpr uint64_t kWorkerMask = (1 << 20) - 1;
constexpr uint64_t kOpen = 1 << 20;
constexpr int kEpochShift = 21;

// Long enough to bridge the Python code between two calls of a program.
constexpr std::chrono::microseconds kSpinTime(200);
constexpr int kPausesPerYield = 64;
// More claims balance uneven threads better; each costs a call of the kernel.
constexpr int64_t kClaimsPerShare = 8;

std::atomic<ThreadPool*> shared_pool = nullptr;

// The parent's workers do not exist in the child, so its pool is abandoned.
[[maybe_unused]] const int fork_handler_status =
    pthread_atfork(nullptr, nullptr, [] { shared_pool.store(nullptr); });

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Polls for a short while. Yields, in case the awaited thread needs this CPU.
template <typename Condition>
bool SpinUntil(Condition condition) {
  if (condition()) return true;
  auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < kPausesPerYield; ++i) {
      Pause();
      if (condition()) return true;
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool& ThreadPool::Shared() {
  // No lock, since `fork` could catch another thread holding it.
  ThreadPool* pool = shared_pool.load();
  if (pool != nullptr) return *pool;
  auto* fresh = new ThreadPool(UsableCpuCount());
  if (shared_pool.compare_exchange_strong(pool, fresh)) return *fresh;
  delete fresh;
  return *pool;
}

ThreadPool::ThreadPool(int size) : shares_(std::max(size, 1)) {}

ThreadPool::~ThreadPool() {
  {
    std::lock_guard lock(mutex_);
    stopping_ = true;
    state_ += uint64_t{1} << kEpochShift;
  }
  loop_posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(int64_t count, int64_t grain, LoopKernel kernel,
                             void* frame) {
  if (count <= 0) return;
  grain = std::max<int64_t>(grain, 1);
  if (count <= grain || size() == 1 ||
      busy_.exchange(true, std::memory_order_acquire)) {
    return kernel(frame, 0, count);
  }
  if (!started_) StartWorkers();

  int64_t grains = (count - 1) / grain + 1;
  int shares = static_cast<int>(std::min<int64_t>(grains, size()));
  int64_t claim = std::max<int64_t>(grains / (shares * kClaimsPerShare), 1);
  loop_ = {kernel, frame, count, grain, grains, claim, shares};
  int64_t begin = 0;
  for (int i = 0; i < shares; ++i) {
    shares_[i].next.store(begin, std::memory_order_relaxed);
    begin += grains / shares + (i < grains % shares);
    shares_[i].end = begin;
  }

  state_ += (uint64_t{1} << kEpochShift) + kOpen;
  if (sleeping_workers_ > 0) {
    std::lock_guard lock(mutex_);
    if (shares == size()) {
      loop_posted_.notify_all();
    } else {
      for (int i = 1; i < shares; ++i) loop_posted_.notify_one();
    }
  }
  Work(0);
  state_ -= kOpen;
  AwaitWorkers();
  busy_.store(false, std::memory_order_release);
}

void ThreadPool::StartWorkers() {
  started_ = true;
  // Workers inherit this mask, which leaves signals such as SIGINT to the
  // application's threads. Faults stay visible to its handlers.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  try {
    for (int i = 1; i < size(); ++i) {
      workers_.emplace_back([this, i] { WorkerMain(i); });
    }
  } catch (const std::exception&) {
    // The system allows no more threads. The others steal the missing shares.
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void ThreadPool::WorkerMain(int index) {
  pthread_setname_np(pthread_self(), "jaxlib-worker");
  for (uint64_t epoch = 0;;) {
    uint64_t state = AwaitLoopAfter(epoch);
    // Joining pins `loop_`: its caller cannot return until this thread leaves.
    while ((state & kOpen) && !state_.compare_exchange_weak(state, state + 1)) {
    }
    epoch = state >> kEpochShift;
    if (stopping_) return;
    if (!(state & kOpen)) continue;
    Work(index);
    if ((--state_ & kWorkerMask) == 0 && caller_sleeps_) {
      std::lock_guard lock(mutex_);
      workers_left_.notify_one();
    }
  }
}

uint64_t ThreadPool::AwaitLoopAfter(uint64_t epoch) {
  uint64_t state;
  auto posted = [&] { return (state = state_) >> kEpochShift != epoch; };
  if (!SpinUntil(posted)) {
    std::unique_lock lock(mutex_);
    ++sleeping_workers_;
    loop_posted_.wait(lock, posted);
    --sleeping_workers_;
  }
  return state;
}

void ThreadPool::AwaitWorkers() {
  auto left = [&] { return (state_ & kWorkerMask) == 0; };
  if (SpinUntil(left)) return;
  std::unique_lock lock(mutex_);
  caller_sleeps_ = true;
  workers_left_.wait(lock, left);
  caller_sleeps_ = false;
}

void ThreadPool::Work(int index) {
  const Loop loop = loop_;
  for (int i = 0; i < loop.shares; ++i) {
    Share& share = shares_[(index + i) % loop.shares];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      int64_t first = share.next.fetch_add(loop.grains_per_claim,
                                           std::memory_order_relaxed);
      if (first >= share.end) break;
      int64_t last = std::min(first + loop.grains_per_claim, share.end);
      loop.kernel(loop.frame, first * loop.grain,
                  last == loop.grains ? loop.count : last * loop.grain);
    }
  }
}

}  // namespace jaxlib
