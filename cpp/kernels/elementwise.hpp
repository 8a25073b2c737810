// Kernels that walk along one array.
#pragma once

#include "kernels/vector.hpp"

namespace marquardt {
namespace {

void combine(double a, const double* x, double b, const double* y, double* out, Index count) {
  for_each_vector(count, [=](Index i, Index width) {
    store_first(out + i, a * load_first(x + i, width) + b * load_first(y + i, width), width);
  });
}

void square_root(const double* in, double* out, Index count) {
  for (Index i = 0; i < count; ++i) out[i] = __builtin_sqrt(in[i]);
}

void narrow(const double* in, float* out, Index count) {
  for (Index i = 0; i < count; ++i) out[i] = static_cast<float>(in[i]);
}

NonFinite find_non_finite(const double* x, Index count) {
  Doubles zero_if_finite{};
  for_each_vector(count, [&](Index i, Index width) {
    zero_if_finite = from_bits(bits(zero_if_finite) | bits(load_first(x + i, width) * 0.0));
  });
  NonFinite found{.nan = false, .infinity = false};
  if (sum_lanes(zero_if_finite) == 0) return found;
  for (Index i = 0; i < count; ++i) {
    found.nan |= __builtin_isnan(x[i]) != 0;
    found.infinity |= __builtin_isinf(x[i]) != 0;
  }
  return found;
}

double squared_error(const double* t, const double* a, const double* w, double factor, double* s,
                     Index count) {
  if (count == 1) {  // masked accesses would stall an incremental step
    const double e = *w > 0 && __builtin_isnan(*t) == 0 ? *t - *a : 0;
    *s = factor * (*w * e);
    return *w * e * e;
  }
  Doubles sum{};
  for_each_vector(count, [&](Index q, Index width) {
    const Doubles target = load_first(t + q, width), weight = load_first(w + q, width);
    const Doubles present = target == target ? weight : Doubles{};  // NOLINT: false for NaN
    const Doubles e = present > 0 ? target - load_first(a + q, width) : Doubles{};
    sum += weight * e * e;
    store_first(s + q, factor * (weight * e), width);
  });
  return sum_lanes(sum);
}

}  // namespace
}  // namespace marquardt
