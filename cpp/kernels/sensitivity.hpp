// Forward sensitivities of a free run: ∂[x⁺; y]/∂θ = (∂[x⁺; y]/∂x)·S + effect·source.
//
// Parameters lie along the lanes here, so one long segment fills them, S stays in the first-level
// cache, and a row of J comes out as the product kernel reads it.
#pragma once

#include "kernels/products.hpp"
#include "kernels/recurrence.hpp"

namespace marquardt {
namespace {

constexpr int most_sensed_rows = 12;

// The rows from `first` on. A unit's last vector spills into the next unit's columns of J, which
// are written later.
template <int Rows>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): the loops unroll into one tile
void sense_rows(const Extents& e, const Sensitivity& s, Index first, double* to, double* J,
                Index ldj) {
  const Index n = e.n, ld = s.ld, units = e.h + s.drives;
  const double *from = s.S, *a = s.a, *jacobian = s.jacobian + first;
  Index column = 0;
  for (Index unit = 0; unit <= units; ++unit) {
    const Index weights = unit < e.h ? e.z : e.width, length = unit < units ? weights : n;
    if (unit == units) column = s.first_start;
    const double* effect = s.effects + unit * ld + first;
    for (Index j = 0; j < length; j += lanes, from += n * lanes, to += n * lanes) {
      Doubles sum[Rows];
      const Doubles source = load(a + j);
      MQ_UNROLL for (int r = 0; r < Rows; ++r)
        sum[r] = effect[r] * source;
      for (Index k = 0; k < n; ++k) {
        const Doubles old = load(from + k * lanes);
        MQ_UNROLL for (int r = 0; r < Rows; ++r)
          sum[r] += jacobian[k * ld + r] * old;
      }
      MQ_UNROLL for (int r = 0; r < Rows; ++r) {
        const Index row = first + r;
        store(row < n ? to + row * lanes : J + (row - n) * ldj + column + j, sum[r]);
      }
    }
    column += length;
  }
}

void sense(const Recurrence& r, Sensitivity& s, const double* tape, double* J, Index ldj) {
  const Extents e(r);
  const Index ld = s.ld, rows = e.n + e.p;
  for (Index j = 0; j < e.width; ++j) s.a[j] = tape[j * slot];
  for (Index k = 0; k < e.h; ++k) {
    const double output = tape[(e.z + k) * slot], slope = 1 - output * output;
    for (Index i = 0; i < rows; i += lanes) {
      store(s.effects + k * ld + i, slope * load(s.transposed + (e.z + k) * ld + i));
    }
  }
  for (Index i = 0; i < e.n * ld; i += lanes) store(s.jacobian + i, load(s.transposed + i));
  product<double>({.rows = e.n,
                   .columns = ld,
                   .depth = e.h,
                   .A = r.W,
                   .a_row = 1,
                   .a_depth = e.z,
                   .B = s.effects,
                   .ldb = ld,
                   .C = s.jacobian,
                   .ldc = ld,
                   .store = Store::add});
  // With all rows in registers at once, S can be overwritten.
  double* to = rows <= most_sensed_rows ? s.S : s.spare;
  for (Index first = 0; first < rows; first += most_sensed_rows) {
    with_constant<most_sensed_rows>(rows - first,
                                    [&]<int Rows> { sense_rows<Rows>(e, s, first, to, J, ldj); });
  }
  if (to == s.S) return;
  s.spare = s.S;
  s.S = to;
}

}  // namespace
}  // namespace marquardt
