#include "training/free_run.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/machine.hpp"

namespace marquardt {

Segments::Segments(const double* u, Index inputs, const double* y, const double* weights,
                   Index outputs, std::vector<Bounds> bounds)
    : inputs_(inputs),
      outputs_(outputs),
      bounds_(std::move(bounds)),
      first_steps_{0},
      weight_(outputs) {
  for (Index s = 0; s < count(); ++s) {
    const Index batch = s / widest_lanes, length = bounds_[s].length;
    first_steps_.resize(batch + 2);
    first_steps_.back() = std::max(first_steps_.back(), first_steps_[batch] + length);
    rows_ += length;
    longest_ = std::max(longest_, length);
  }
  const Index size = first_steps_.back() * step_size();
  require_memory(static_cast<double>(size) * sizeof(double), "The records", "Use fewer steps.");
  std::fill_n(data_.reserve(size), size, 0.0);
  for (Index s = 0; s < count(); ++s) {
    double* step = &data_[first_steps_[s / widest_lanes] * step_size() + s % widest_lanes];
    const Index end = bounds_[s].first + bounds_[s].length;
    for (Index row = bounds_[s].first; row < end; ++row, step += step_size()) {
      for (Index i = 0; i < inputs; ++i) step[i * widest_lanes] = u[row * inputs + i];
      for (Index k = 0; k < outputs; ++k) {
        const Index cell = row * outputs + k;
        if (std::isnan(y[cell])) continue;
        step[(inputs + k) * widest_lanes] = y[cell];
        step[(inputs + outputs + k) * widest_lanes] = std::sqrt(weights[cell]);
        weight_[k] += weights[cell];
      }
      step[(inputs + 2 * outputs) * widest_lanes] = row + 1 < end ? 1 : 0;
    }
  }
}

Runs Segments::batch(Index first) const {
  const Index index = first / widest_lanes;
  return {.steps = first_steps_[index + 1] - first_steps_[index],
          .segments = std::min(widest_lanes, count() - first),
          .data = &data_[first_steps_[index] * step_size()],
          .tape = nullptr,
          .v = nullptr};
}

RecurrentWeights::RecurrentWeights(const FreeRun& problem, ConstSpan x, bool with_K)
    : W_(problem.weights()),
      N_(problem.results() * problem.width()),
      recurrence_{.states = problem.states,
                  .inputs = problem.segments->inputs(),
                  .outputs = problem.segments->outputs(),
                  .hidden = problem.hidden,
                  .W = W_.data(),
                  .N = N_.data()} {
  const Index z = problem.z(), width = problem.width();
  for (Index i = 0; i < problem.weights(); ++i) W_[i] = problem.scales[i] * x[i];
  for (Index i = 0; with_K && i < problem.results(); ++i) {
    std::copy_n(&problem.K[i * z], z, &N_[i * width]);
  }
  kernels().f64.product({.rows = problem.results(),
                         .columns = width,
                         .depth = problem.drives,
                         .A = problem.G.data(),
                         .a_row = problem.drives,
                         .a_depth = 1,
                         .B = &W_[problem.hidden * z],
                         .ldb = width,
                         .C = N_.data(),
                         .ldc = width,
                         .store = Store::add});
}

}  // namespace marquardt
