// Commits the fault that its argument names, and exits with 0 if nothing stops
// it.

#include <climits>
#include <string_view>
#include <thread>

namespace {

// Volatile, so that the compiler can neither see a fault nor remove it.
int* volatile block;
volatile int number;

void Nothing() {
  block = new int[4]();
  number = block[3];
  delete[] block;
}

void HeapOverflow() {
  block = new int[4]();
  number = block[4];
  delete[] block;
}

void UseAfterFree() {
  block = new int[4]();
  delete[] block;
  number = block[0];
}

void Leak() {
  // Many, because a stale register may still point to one.
  for (int i = 0; i < 100; ++i) block = new int[4]();
}

void SignedOverflow() {
  number = INT_MAX;
  number = number + 1;
}

void Race() {
  auto count = [] {
    for (int i = 0; i < 100000; ++i) number = number + 1;
  };
  std::thread other(count);
  count();
  other.join();
}

constexpr struct {
  std::string_view name;
  void (*commit)();
} kFaults[] = {
    {"nothing", Nothing},
    {"heap_overflow", HeapOverflow},
    {"use_after_free", UseAfterFree},
    {"leak", Leak},
    {"signed_overflow", SignedOverflow},
    {"race", Race},
};

}  // namespace

int main(int argc, char** argv) {
  for (const auto& fault : kFaults) {
    if (argc == 2 && fault.name == argv[1]) {
      fault.commit();
      return 0;
    }
  }
  return 2;
}
