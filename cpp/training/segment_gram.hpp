#pragma once

#include "optimize/arrow_model.hpp"
#include "training/free_run.hpp"

namespace marquardt {

// Adds up JᵀJ and Jᵀv of free runs by forward sensitivities, a few rows of J at a time. They are
// with respect to W, M and x₀ themselves, without their scales.
class SegmentGram {
 public:
  SegmentGram(const FreeRun& problem, const Recurrence& recurrence, ConstSpan output_weights,
              Border& border, StripMatrix& gram);

  // `runs` is the taped batch of this segment. `start_gradient` gets the part of Jᵀv for its x₀.
  void add(const Runs& runs, Index segment, Span start_gradient, Team& team, int worker);

  ConstSpan gradient() const { return {g_.data(), static_cast<std::size_t>(border_.shared)}; }

 private:
  void restart();
  void flush(Index segment, Index rows);

  const FreeRun& problem_;
  const Recurrence& recurrence_;
  ConstSpan output_weights_;
  Border& border_;
  StripMatrix& gram_;
  Index ldj_, weight_vectors_, size_of_S_;
  Buffer<double> storage_, J_;
  Vector g_;
  Sensitivity sensitivity_{};
};

}  // namespace marquardt
