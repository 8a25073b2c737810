// Free runs of a recurrent network, with segments along the lanes: the run, its Taylor series, and
// the backward recurrence. Each quantity takes `widest_lanes` doubles, whatever the vector's width.
#pragma once

#include "kernels/transfer.hpp"

namespace marquardt {
namespace {

constexpr Index slot = widest_lanes;

// finish(i, Σ_k A[i·a_row + k·a_depth]·in[k]) for each row i.
template <class Finish>
MQ_INLINE void weigh_lanes(const double* A, Index rows, Index depth, Index a_row, Index a_depth,
                           const double* in, const Finish& finish) {
  constexpr int most = 8;
  for (Index first = 0; first < rows; first += most) {
    with_constant<most>(rows - first, [&]<int Rows>() __attribute__((always_inline)) {
      Doubles sum[Rows] = {};
      const double* column = A + first * a_row;
      for (Index k = 0; k < depth; ++k, column += a_depth) {
        const Doubles value = load(in + k * slot);
        MQ_UNROLL for (int r = 0; r < Rows; ++r)
          sum[r] += column[r * a_row] * value;
      }
      MQ_UNROLL for (int r = 0; r < Rows; ++r)
        finish(first + r, sum[r]);
    });
  }
}

// out = A·in, and out += A·in, for a row-major A. The third is out = Aᵀ·in.
void weigh(const double* A, Index rows, Index depth, const double* in, double* out) {
  weigh_lanes(A, rows, depth, depth, 1, in, [=](Index i, Doubles v) { store(out + i * slot, v); });
}
void weigh_onto(const double* A, Index rows, Index depth, const double* in, double* out) {
  weigh_lanes(A, rows, depth, depth, 1, in,
              [=](Index i, Doubles v) { store(out + i * slot, load(out + i * slot) + v); });
}
void weigh_back(const double* A, Index rows, Index columns, Index ld, const double* in,
                double* out) {
  weigh_lanes(A, columns, rows, 1, ld, in, [=](Index i, Doubles v) { store(out + i * slot, v); });
}

// sums[i][j] += left[i]·right[j]
void add_outer(const double* left, Index rows, const double* right, Index columns, double* sums) {
  for (Index i = 0; i < rows; ++i) {
    const Doubles factor = load(left + i * slot);
    for (Index j = 0; j < columns; ++j, sums += slot) {
      store(sums, load(sums) + factor * load(right + j * slot));
    }
  }
}

// The sizes of a recurrence, and where the quantities of a step lie in Runs::data.
struct Extents {
  explicit Extents(const Recurrence& r)
      : n(r.states),
        p(r.outputs),
        h(r.hidden),
        z(r.states + r.inputs + 1),
        width(z + h),
        measured(r.inputs * slot),
        root(measured + p * slot),
        alive(root + p * slot),
        data(alive + slot) {}

  Index n, p, h, z, width, measured, root, alive, data;
};

// The state of a segment that has ended is 0, so that it cannot overflow.
MQ_INLINE void carry(const double* next, const double* alive, Index states, double* x) {
  const auto goes_on = load(alive) > 0;
  for (Index i = 0; i < states * slot; i += slot)
    store(x + i, goes_on ? load(next + i) : Doubles{});
}

void run_free(const Recurrence& r, const Runs& runs, bool taped, double* x, double* squares,
              double* work) {
  const Extents e(r);
  for (Index lane = 0; lane < runs.segments; lane += lanes) {
    const double* data = runs.data + lane;
    double *a = runs.tape + lane, *v = runs.v + lane;
    for (Index t = 0; t < runs.steps; ++t, data += e.data) {
      for (Index i = 0; i < e.n * slot; i += slot) store(a + i, load(x + lane + i));
      for (Index i = 0; i < e.measured; i += slot) store(a + e.n * slot + i, load(data + i));
      store(a + (e.z - 1) * slot, all(1));
      double* units = a + e.z * slot;
      weigh(r.W, e.h, e.z, a, units);
      for (Index i = 0; i < e.h * slot; i += slot) store(units + i, Tansig::value(load(units + i)));
      weigh(r.N, e.n + e.p, e.width, a, work);
      carry(work, data + e.alive, e.n, x + lane);
      for (Index k = 0; k < e.p * slot; k += slot) {
        const Doubles miss = load(work + e.n * slot + k) - load(data + e.measured + k);
        const Doubles error = load(data + e.root + k) * miss;
        store(v + k, error);
        store(squares + lane + k, load(squares + lane + k) + error * error);
      }
      if (!taped) continue;
      a += e.width * slot;
      v += e.p * slot;
    }
  }
}

void bend_runs(const Recurrence& r, const Recurrence& change, const Runs& runs, const double* dx,
               double* work) {
  const Extents e(r);
  const Index rows = e.n + e.p;
  double *first = work, *second = first + e.width * slot;
  double *next_first = second + e.width * slot, *next_second = next_first + rows * slot;
  for (Index lane = 0; lane < runs.segments; lane += lanes) {
    for (Index i = 0; i < e.z * slot; i += slot) {
      store(first + i, i < e.n * slot ? load(dx + lane + i) : Doubles{});
      store(second + i, Doubles{});
    }
    for (Index t = 0; t < runs.steps; ++t) {
      const double *data = runs.data + t * e.data + lane,
                   *a = runs.tape + t * e.width * slot + lane;
      weigh(r.W, e.h, e.z, first, first + e.z * slot);
      weigh_onto(change.W, e.h, e.z, a, first + e.z * slot);
      weigh(r.W, e.h, e.z, second, second + e.z * slot);
      weigh_onto(change.W, e.h, e.z, first, second + e.z * slot);
      for (Index i = e.z * slot; i < e.width * slot; i += slot) {
        Elementwise<Tansig>::taylor(a + i, first + i, second + i, 1, lanes);
      }
      weigh(r.N, rows, e.width, first, next_first);
      weigh_onto(change.N, rows, e.width, a, next_first);
      weigh(r.N, rows, e.width, second, next_second);
      weigh_onto(change.N, rows, e.width, first, next_second);
      carry(next_first, data + e.alive, e.n, first);
      carry(next_second, data + e.alive, e.n, second);
      for (Index k = 0; k < e.p * slot; k += slot) {
        store(runs.v + t * e.p * slot + lane + k,
              load(data + e.root + k) * load(next_second + e.n * slot + k));
      }
    }
  }
}

void pull_back(const Recurrence& r, const Runs& runs, const double* factors, double* dW, double* dN,
               double* dx, double* work) {
  const Extents e(r);
  const Index rows = e.n + e.p;
  double *above = work, *direct = above + rows * slot, *units = direct + e.n * slot;
  for (Index lane = 0; lane < runs.segments; lane += lanes) {
    for (Index t = runs.steps - 1; t >= 0; --t) {
      const double *data = runs.data + t * e.data + lane,
                   *a = runs.tape + t * e.width * slot + lane;
      carry(dx + lane, data + e.alive, e.n, above);
      for (Index k = 0; k < e.p; ++k) {
        const Doubles v = load(runs.v + (t * e.p + k) * slot + lane);
        store(above + (e.n + k) * slot, factors[k] * load(data + e.root + k * slot) * v);
      }
      weigh_back(r.N + e.z, rows, e.h, e.width, above, units);
      for (Index i = 0; i < e.h * slot; i += slot) {
        Elementwise<Tansig>::chain(a + e.z * slot + i, units + i, 1, lanes);
      }
      weigh_back(r.N, rows, e.n, e.width, above, direct);
      weigh_back(r.W, e.h, e.n, e.z, units, dx + lane);
      for (Index i = 0; i < e.n * slot; i += slot) {
        store(dx + lane + i, load(dx + lane + i) + load(direct + i));
      }
      add_outer(above, rows, a, e.width, dN + lane);
      add_outer(units, e.h, a, e.z, dW + lane);
    }
  }
}

}  // namespace
}  // namespace marquardt
