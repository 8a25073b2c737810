// Between the user's columns and a network's inputs or outputs, which are called features here.
// Python's `Columns` describes them, and `Table::read` applies them, so no array is ever copied.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "base/types.hpp"
#include "kernels/kernels.hpp"

namespace marquardt {

// z = (transform(cell) − center)/scale
struct Feature {
  Index column;
  double center, scale, gain;  // gain = 1/scale
  std::optional<Transform> transform;
  // For outputs: their floor, and the logarithm from which an exponential goes on as its tangent.
  double least, bend;

  bool is(Transform::Kind kind) const { return transform && transform->kind == kind; }
  bool has_slope() const { return !is(Transform::Kind::category) && !is(Transform::Kind::mark); }

  void encode(double* cells, Index count) const {
    if (!transform) return kernels().standardize(cells, center, gain, count);
    kernels().transform(*transform, cells, center, gain, count);
  }
  double decode(double z) const {
    const double value = z * scale + center;
    if (!is(Transform::Kind::logarithm)) return std::max(value, least);  // keeps NaN
    return value > bend ? std::exp(bend) * (1 + value - bend) : std::exp(value);
  }
};

struct Encoder {
  Vector constants;  // per column: the value of an output that has no feature
  std::vector<Feature> features;
  bool one_to_one;  // feature j comes from column j, for every column

  Index columns() const { return std::ssize(constants); }
  Index width() const { return std::ssize(features); }
};

}  // namespace marquardt
