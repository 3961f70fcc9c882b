#include "jaxlib/kernels/gemm.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace jaxlib {
namespace {

// The cost, in multiply-adds, below which a task is not worth another thread.
constexpr double kMinTaskCost = 1 << 18;
// What reading or writing an element, and calling BLAS, cost in that unit.
constexpr double kElementCost = 8;
constexpr double kCallCost = 4096;
// OpenBLAS has work space for a fixed number of simultaneous callers.
constexpr int64_t kMaxTasks = 64;
// Tiles start at multiples of this, to keep vectors and cache lines whole.
constexpr int64_t kTileAlignment = 16;

int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

template <typename T>
struct Matrix {
  T* data;
  int64_t ld;
  bool transposed;

  int64_t row_step() const { return transposed ? 1 : ld; }
  int64_t column_step() const { return transposed ? ld : 1; }
  int flag() const { return transposed ? kCblasTranspose : kCblasNoTranspose; }
  Matrix Transpose() const { return {data, ld, !transposed}; }
  Matrix From(int64_t row, int64_t column) const {
    return {data + row * row_step() + column * column_step(), ld, transposed};
  }
  // Nothing depends on `ld` when one row is stored, but BLAS checks it.
  Matrix Fit(int64_t rows, int64_t columns) const {
    if ((transposed ? columns : rows) > 1) return *this;
    return {data, transposed ? rows : columns, transposed};
  }
};

// c[m, n] = a[m, k] . b[k, n]
template <typename T>
struct Product {
  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;

  // The part that starts at the given indices and has at most the given sizes.
  Product Part(int64_t i, int64_t rows, int64_t j, int64_t columns, int64_t l,
               int64_t depth) const {
    rows = std::min(rows, m - i);
    columns = std::min(columns, n - j);
    depth = std::min(depth, k - l);
    return {rows,
            columns,
            depth,
            a.From(i, l).Fit(rows, depth),
            b.From(l, j).Fit(depth, columns),
            c.From(i, j).Fit(rows, columns)};
  }

  void ClearResult() const {
    if (c.ld == n) {
      std::fill_n(c.data, m * n, T{});
      return;
    }
    for (int64_t i = 0; i < m; ++i) std::fill_n(c.data + i * c.ld, n, T{});
  }
};

template <typename T>
typename BlasRoutines<T>::Factor ZeroOrOne(bool one) {
  static constexpr T kValues[] = {T(0), T(1)};
  if constexpr (std::is_floating_point_v<T>) {
    return kValues[one];
  } else {
    return &kValues[one];
  }
}

// y[rows] += a[rows, columns] . x[columns]
template <typename T>
void AddGemv(const BlasRoutines<T>& blas, int64_t rows, int64_t columns,
             Matrix<const T> a, const T* x, int64_t x_step, T* y,
             int64_t y_step) {
  if (a.transposed) std::swap(rows, columns);
  blas.gemv(kCblasRowMajor, a.flag(), rows, columns, ZeroOrOne<T>(true), a.data,
            a.ld, x, x_step, ZeroOrOne<T>(true), y, y_step);
}

// Whether `a` is a matrix on which gemv, which packs nothing, beats gemm. Its
// kernels run along the stored rows, so those must not be tiny.
template <typename T>
bool SuitsGemv(Matrix<const T> a, int64_t rows, int64_t columns) {
  return (a.transposed ? rows : columns) >= kTileAlignment;
}

template <typename T>
void CallBlas(const BlasRoutines<T>& blas, const Product<T>& p,
              bool accumulate) {
  // Scaling by a zero beta is not trusted to clear a NaN in every gemv kernel.
  if (p.n == 1 && SuitsGemv(p.a, p.m, p.k)) {
    if (!accumulate) p.ClearResult();
    AddGemv(blas, p.m, p.k, p.a, p.b.data, p.b.row_step(), p.c.data, p.c.ld);
  } else if (p.m == 1 && SuitsGemv(p.b, p.k, p.n)) {
    if (!accumulate) p.ClearResult();
    AddGemv(blas, p.n, p.k, p.b.Transpose(), p.a.data, p.a.column_step(),
            p.c.data, 1);
  } else {
    blas.gemm(kCblasRowMajor, p.a.flag(), p.b.flag(), p.m, p.n, p.k,
              ZeroOrOne<T>(true), p.a.data, p.a.ld, p.b.data, p.b.ld,
              ZeroOrOne<T>(accumulate), p.c.data, p.c.ld);
  }
}

// Computes `p` in parts whose sizes and steps are at most `limit`.
template <typename T>
void Multiply(const BlasRoutines<T>& blas, int64_t limit, const Product<T>& p) {
  if (p.k == 0) return p.ClearResult();
  int64_t rows = limit, columns = limit, depth = limit;
  // Rows that lie too far apart are passed one at a time.
  if (p.a.ld > limit) (p.a.transposed ? depth : rows) = 1;
  if (p.b.ld > limit) (p.b.transposed ? columns : depth) = 1;
  if (p.c.ld > limit) rows = 1;
  for (int64_t i = 0; i < p.m; i += rows) {
    for (int64_t j = 0; j < p.n; j += columns) {
      for (int64_t l = 0; l < p.k; l += depth) {
        CallBlas(blas, p.Part(i, rows, j, columns, l, depth), l > 0);
      }
    }
  }
}

struct Tile {
  int64_t rows, columns;
};

// Cuts an m by n result into at most `count` tiles. Each tile packs its own
// rows of `a` and columns of `b`, so among equal areas the squarest wins.
Tile ChooseTile(int64_t m, int64_t n, int64_t count) {
  auto side = [](int64_t size, int64_t parts) {
    int64_t units = CeilDiv(CeilDiv(size, parts), kTileAlignment);
    return std::min(size, units * kTileAlignment);
  };
  auto cost = [](Tile tile) {
    return static_cast<double>(tile.rows) * tile.columns +
           kElementCost * (tile.rows + tile.columns);
  };
  Tile best = {m, n};
  for (int64_t down = count; down >= 1; --down) {
    Tile tile = {side(m, down), side(n, count / down)};
    if (cost(tile) < cost(best)) best = tile;
  }
  return best;
}

template <typename T>
void Run(const BlasRoutines<T>& blas, int64_t limit, ThreadPool& pool,
         const GemmPlan& plan, const void* a, const void* b, void* c) {
  double m = plan.m, n = plan.n, k = plan.k;
  double cost = (m * n * k + kElementCost * (m * k + k * n + m * n)) *
                    (sizeof(T) / sizeof(float)) +
                kCallCost;
  auto tasks = static_cast<int64_t>(
      std::clamp<double>(plan.batch * cost / kMinTaskCost, 1, kMaxTasks));
  int64_t threads = std::min<int64_t>(tasks, pool.size());
  // A few large matrices are cut up too, unless they divide evenly.
  bool whole = plan.batch % threads == 0 || plan.batch >= 4 * threads;
  Tile tile = ChooseTile(plan.m, plan.n, whole ? 1 : threads);
  int64_t across = CeilDiv(plan.n, tile.columns);
  int64_t tiles = CeilDiv(plan.m, tile.rows) * across;

  int64_t count = plan.batch * tiles;
  int64_t grain = CeilDiv(count, whole ? tasks : kMaxTasks);
  pool.ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      int64_t item = index / tiles, place = index % tiles;
      Product<T> product = {
          plan.m,
          plan.n,
          plan.k,
          {static_cast<const T*>(a) + item * plan.stride_a, plan.lda,
           plan.transpose_a != 0},
          {static_cast<const T*>(b) + item * plan.stride_b, plan.ldb,
           plan.transpose_b != 0},
          {static_cast<T*>(c) + item * plan.stride_c, plan.ldc, false}};
      Multiply(
          blas, limit,
          product.Part(place / across * tile.rows, tile.rows,
                       place % across * tile.columns, tile.columns, 0, plan.k));
    }
  });
}

}  // namespace

void Gemm(const BlasLibrary& blas, ThreadPool& pool, const GemmPlan& plan,
          const void* a, const void* b, void* c) {
  if (plan.batch == 0 || plan.m == 0 || plan.n == 0) return;
  switch (plan.kind) {
    case GemmKind::kF32:
      return Run(blas.f32, blas.max_dimension, pool, plan, a, b, c);
    case GemmKind::kF64:
      return Run(blas.f64, blas.max_dimension, pool, plan, a, b, c);
    case GemmKind::kC64:
      return Run(blas.c64, blas.max_dimension, pool, plan, a, b, c);
    case GemmKind::kC128:
      return Run(blas.c128, blas.max_dimension, pool, plan, a, b, c);
  }
}

}  // namespace jaxlib
