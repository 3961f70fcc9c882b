// Checks how products are split, over a plain and strict stand-in for BLAS
// whose limit on sizes is small enough to reach.

#include "jaxlib/kernels/gemm.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "jaxlib/kernels/blas_library.h"
#include "jaxlib/runtime/abi.h"
#include "jaxlib/runtime/thread_pool.h"
#include "tests/jaxlib/runtime/check.h"

namespace jaxlib {
namespace {

BlasLibrary blas = {};

void StrictGemm(int layout, int transpose_a, int transpose_b, int m, int n,
                int k, double alpha, const double* a, int lda, const double* b,
                int ldb, double beta, double* c, int ldc) {
  bool ta = transpose_a == kCblasTranspose, tb = transpose_b == kCblasTranspose;
  CHECK(layout == kCblasRowMajor && alpha == 1 && std::min({m, n, k}) > 0);
  CHECK(std::max({m, n, k, lda, ldb, ldc}) <= blas.max_dimension);
  CHECK(lda >= (ta ? m : k) && ldb >= (tb ? k : n) && ldc >= n);
  for (int i = 0; i < m; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = beta == 0 ? 0 : beta * c[i * ldc + j];
      for (int l = 0; l < k; ++l) {
        sum += a[ta ? l * lda + i : i * lda + l] *
               b[tb ? j * ldb + l : l * ldb + j];
      }
      c[i * ldc + j] = sum;
    }
  }
}

void StrictGemv(int layout, int transpose, int rows, int columns, double alpha,
                const double* a, int lda, const double* x, int x_step,
                double beta, double* y, int y_step) {
  if (transpose == kCblasTranspose) std::swap(rows, columns);
  StrictGemm(layout, transpose, kCblasNoTranspose, rows, 1, columns, alpha, a,
             lda, x, x_step, beta, y, y_step);
}

void CheckRandomPlan(std::mt19937& random, ThreadPool& pool) {
  auto pick = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  auto size = [&] { return pick({0, 1, 1, 2, 17, 50, 90}); };
  GemmPlan p = {};
  p.kind = GemmKind::kF64;
  p.batch = pick({0, 1, 1, 1, 2, 5, 13});
  p.m = size(), p.n = size(), p.k = size();
  p.transpose_a = pick({0, 1}), p.transpose_b = pick({0, 1});
  p.lda = (p.transpose_a ? p.m : p.k) + pick({0, 3, 40});
  p.ldb = (p.transpose_b ? p.k : p.n) + pick({0, 3, 40});
  p.ldc = p.n + pick({0, 3, 40});
  int64_t a_size = p.lda * (p.transpose_a ? p.k : p.m);
  int64_t b_size = p.ldb * (p.transpose_b ? p.n : p.k);
  p.stride_a = pick({0, a_size}), p.stride_b = pick({0, b_size});
  p.stride_c = p.ldc * p.m;
  blas.max_dimension = pick({32, 1000});

  // Small integers keep every sum exact.
  std::vector<double> a(p.batch * a_size), b(p.batch * b_size);
  for (double& x : a) x = random() % 7;
  for (double& x : b) x = random() % 7;
  constexpr double kUntouched = std::numeric_limits<double>::infinity();
  std::vector<double> c(p.batch * p.stride_c, kUntouched), expected = c;
  for (int64_t item = 0; item < p.batch; ++item) {
    const double* x = a.data() + item * p.stride_a;
    const double* y = b.data() + item * p.stride_b;
    for (int64_t i = 0; i < p.m; ++i) {
      for (int64_t j = 0; j < p.n; ++j) {
        double sum = 0;
        for (int64_t l = 0; l < p.k; ++l) {
          sum += x[p.transpose_a ? l * p.lda + i : i * p.lda + l] *
                 y[p.transpose_b ? j * p.ldb + l : l * p.ldb + j];
        }
        expected[item * p.stride_c + i * p.ldc + j] = sum;
      }
    }
  }
  Gemm(blas, pool, p, a.data(), b.data(), c.data());
  CHECK(c == expected);
}

}  // namespace
}  // namespace jaxlib

int main() {
  jaxlib::blas.f64 = {jaxlib::StrictGemm, jaxlib::StrictGemv};
  std::mt19937 random(0);
  for (int size : {1, 2, 3, 6}) {
    jaxlib::ThreadPool pool(size);
    for (int i = 0; i < 500; ++i) jaxlib::CheckRandomPlan(random, pool);
  }
}
