// Arithmetic on vectors of equal length.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/types.hpp"
#include "kernels/kernels.hpp"

namespace marquardt {

inline double dot(ConstSpan x, ConstSpan y) {
  double result = 0;
  kernels().dots({.rows = 1,
                  .columns = 1,
                  .depth = std::ssize(x),
                  .A = x.data(),
                  .lda = 0,
                  .B = y.data(),
                  .ldb = 0,
                  .C = &result,
                  .ldc = 0});
  return result;
}

inline double norm(ConstSpan x) { return std::sqrt(dot(x, x)); }

// out = a·x + b·y; out may be x or y.
inline void combine(double a, ConstSpan x, double b, ConstSpan y, Span out) {
  kernels().combine(a, x.data(), b, y.data(), out.data(), std::ssize(out));
}

// y += a·x
inline void add(double a, ConstSpan x, Span y) { combine(a, x, 1, y, y); }

// out = a·x
inline void scale(double a, ConstSpan x, Span out) { combine(a, x, 0, x, out); }

// out ← uvᵀ, row by row.
inline void outer_product(const double* u, Index rows, const double* v, Index columns, double* out,
                          Store store) {
  kernels().f64.product({.rows = rows,
                         .columns = columns,
                         .depth = 1,
                         .A = u,
                         .a_row = 1,
                         .a_depth = 0,
                         .B = v,
                         .ldb = 0,
                         .C = out,
                         .ldc = columns,
                         .store = store});
}

inline bool is_zero(ConstSpan x) {
  return std::ranges::all_of(x, [](double value) { return value == 0; });
}

inline bool is_finite(ConstSpan x) {
  const NonFinite found = kernels().find_non_finite(x.data(), std::ssize(x));
  return !found.nan && !found.infinity;
}

}  // namespace marquardt
