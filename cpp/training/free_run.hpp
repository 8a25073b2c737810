// The problem of fitting a recurrent network to records by its free run (multiple shooting).
#pragma once

#include <memory>
#include <vector>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace marquardt {

// Stretches of records, each run from a state of its own, packed as the kernels read them.
class Segments {
 public:
  struct Bounds {
    Index first, length;
  };

  // u, y and weights are row-major. NaN in y marks a gap.
  Segments(const double* u, Index inputs, const double* y, const double* weights, Index outputs,
           std::vector<Bounds> bounds);

  Index inputs() const { return inputs_; }
  Index outputs() const { return outputs_; }
  Index count() const { return std::ssize(bounds_); }
  Index rows() const { return rows_; }
  Index longest() const { return longest_; }
  const Bounds& operator[](Index segment) const { return bounds_[segment]; }
  // The total weight of each output.
  const Vector& weight() const { return weight_; }

  // The batch that begins with a segment, a multiple of `widest_lanes`. It has no tape yet.
  Runs batch(Index first) const;
  Index step_size() const { return (inputs_ + 2 * outputs_ + 1) * widest_lanes; }

 private:
  Index inputs_, outputs_, rows_ = 0, longest_ = 0;
  std::vector<Bounds> bounds_;
  std::vector<Index> first_steps_;  // of each batch, and then the end
  Vector weight_;
  Buffer<double> data_;
};

// The recurrence with N = [K 0] + GM. K is where the linear part starts and is drawn back to, and
// the columns of G are the directions in which the rows of M drive [x⁺; y]. That covers state-space
// and NARX models alike.
//
// The parameters are W, M and each segment's x₀, each divided by its scale, so that one penalty and
// one damping suit them all.
struct FreeRun {
  std::shared_ptr<const Segments> segments;
  Index states = 0, hidden = 0, drives = 0;
  Vector K, G;
  Vector scales;  // of the weights
  double start_scale = 1;
  // Output k's errors count 1/noise[k]. Unless `least_noise` is 0, that follows their mean square.
  Vector noise;
  double least_noise = 0;
  // JᵀJ comes from one step in so many. F and the gradient are exact.
  Index stride = 1;

  Index z() const { return states + segments->inputs() + 1; }
  Index width() const { return z() + hidden; }
  Index results() const { return states + segments->outputs(); }
  Index weights() const { return hidden * z() + drives * width(); }
  Index parameters() const { return weights() + segments->count() * states; }
};

// W and N at some parameters. Without K, they are the change along a direction.
class RecurrentWeights {
 public:
  RecurrentWeights(const FreeRun& problem, ConstSpan x, bool with_K);
  RecurrentWeights(const RecurrentWeights&) = delete;
  RecurrentWeights& operator=(const RecurrentWeights&) = delete;

  const Recurrence& recurrence() const { return recurrence_; }

 private:
  Vector W_, N_;
  Recurrence recurrence_;
};

}  // namespace marquardt
