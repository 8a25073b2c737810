#pragma once

#include <cmath>

#include "network/loss.hpp"
#include "network/pass.hpp"

namespace marquardt {

// A Pass with targets and error weights, joined to a Loss. loss.hpp defines y, L, r and ρ.
class Batch {
 public:
  // The slots that hold s, and the Taylor coefficients. Others start at first_free_slot.
  static constexpr Index s_slot = 0, first_slot = 1, second_slot = 2, first_free_slot = 3;

  // `output_weights` multiply each output's errors, except in the errors reported.
  Batch(const Layout& layout, const Loss& loss, ConstSpan output_weights, Index capacity,
        Index free_slots);

  Pass& pass() { return pass_; }
  const Pass& pass() const { return pass_; }

  // For the caller to fill after pass().begin(), with zero weights in the padding. A NaN target is
  // left out. `weight_rows` is 0 (all ones), 1 (per sample) or the number of outputs.
  double* targets() const { return output_rows(0); }
  double* weights(Index weight_rows);

  // Of output c of sample q: 0 for a gap.
  double weight(Index c, Index q) const {
    return std::isnan(targets()[c * pass_.ld() + q]) ? 0 : weights_of(c)[q];
  }

  void forward(const double* x);

  // After forward(): adds each output's error to `errors`, and sets ∂F/∂y in s_slot. Spoils r.
  void measure(double* errors);

  // Takes a slot from y to n^M, and on down to the first layer.
  void backward(const double* x, Index slot);

  // After forward(): finds r, which the functions below need.
  void find_roots();
  void whiten(double* y) const;    // y ← −Lᵀy
  void unwhiten(double* z) const;  // z ← −Lz

  // After measure() and find_roots(): the errors v for which ∇F = 2Jᵀv.
  void residuals(double* v) const;

  // Column c of each sample's Marquardt sensitivities, weighted by L.
  void marquardt_sensitivities(const double* x, Index c, Index slot);

  // Returns the coefficient of t² in v(x + t·dx), which lies in second_slot.
  double* second_order(const double* x, const double* dx);

  // After forward(): ρ, for the factored form of JᵀJ.
  void find_sample_roots(double* rho) const;

 private:
  double* output_rows(Index which) const {
    return outputs_.data() + which * pass_.layout().outputs() * pass_.ld();
  }
  double* roots() const { return output_rows(2); }
  Index weight_stride() const { return weight_rows_ > 1 ? pass_.ld() : 0; }
  const double* weights_of(Index c) const {
    return weight_rows_ == 0 ? pass_.ones() : output_rows(1) + c * weight_stride();
  }
  bool y_is_activation() const { return y_slot_ == Pass::activations; }
  OutputBlock output_block() const;

  Pass pass_;
  const Loss& loss_;
  Index y_slot_;
  ConstSpan output_weights_;
  Buffer<double> outputs_;  // targets, weights, roots
  Index weight_rows_ = 0;
};

}  // namespace marquardt
