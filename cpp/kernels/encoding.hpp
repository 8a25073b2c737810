// From the cells of a column to what a network sees.
#pragma once

#include "kernels/vector.hpp"

namespace marquardt {
namespace {

// For a positive, normal x = 2^k·m with m in [√½, √2): log m = 2·artanh s, where s = (m − 1)/(m +
// 1). Since s² < 0.03, eleven terms of its series leave a relative error below 10⁻¹⁸.
MQ_INLINE Doubles logarithm(Doubles x) {
  constexpr std::uint64_t one = 0x3ffULL << 52U, root_of_half = 0x3fe6a09e667f3bcdULL;
  constexpr std::uint64_t two_to_52 = 0x433ULL << 52U;
  const Bits exponent = (bits(x) + (one - root_of_half)) >> 52U;
  const Doubles m = from_bits(bits(x) - (exponent << 52U) + one);
  const Doubles k = from_bits(exponent | two_to_52) - (0x1p52 + 1023);
  const Doubles s = (m - 1) / (m + 1), z = s * s;
  Doubles series = all(2.0 / 21);
  for (int power = 19; power > 0; power -= 2) series = series * z + 2.0 / power;
  return k * 0x1.62e42fefa39efp-1 + s * series;
}

void standardize(double* x, double center, double gain, Index count) {
  for_each_vector(count, [=](Index i, Index width) {
    const Doubles cell = load_first(x + i, width);
    store_first(x + i, (cell - center) * gain + cell * 0.0, width);
  });
}

MQ_INLINE Doubles transformed(const Transform& how, Doubles cell) {
  if (how.kind == Transform::Kind::number) return cell;
  if (how.kind == Transform::Kind::mark) return Doubles{};
  if (how.kind == Transform::Kind::category) return cell == how.parameter ? all(1) : Doubles{};
  const Doubles above = cell > how.parameter ? cell : all(how.parameter);
  return logarithm(above) + (cell - above) / how.parameter;
}

void transform(const Transform& given, double* x, double center, double gain, Index count) {
  const Transform how = given;  // which x cannot alias
  for_each_vector(count, [=](Index i, Index width) {
    const Doubles cell = load_first(x + i, width);
    Doubles z = (transformed(how, cell) - center) * gain;
    z = cell < how.low ? all(how.missing) : z;
    z = cell > how.high ? all(how.missing) : z;
    store_first(x + i, cell == cell ? z + cell * 0.0 : all(how.gap), width);  // NOLINT: NaN
  });
}

}  // namespace
}  // namespace marquardt
