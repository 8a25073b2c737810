// What a network's outputs cost, and how that cost curves.
//
// A loss sees y, which is a^M or n^M, for a block of samples. It gives F, ∂F/∂y, and for each
// sample a root L of Λ = LLᵀ, which stands for ½∂²F/∂y². With J = −Lᵀ ∂y/∂x, JᵀJ is then the
// Gauss-Newton matrix of F. So every loss reaches the rest of the core as least squares, and no
// pass, matrix or method needs to know which it is. Ceres's LossFunction and Corrector do the same.
//
// L is held as a number r_c for each output c. Unless a loss overrides both whiten() and
// unwhiten(), L = diag(r). In any case v = −(∂F/∂y)/2r must satisfy ∂F/∂y = −2Lv, and both ∂F/∂y
// and r must be 0 for a sample that has no weight, as in the padding.
//
// Threads share one loss, so it keeps nothing between calls. Each call covers a whole block and
// allocates nothing.
#pragma once

#include <string_view>

#include "network/layout.hpp"

namespace marquardt {

// The last layer of a block. Each array, here and in Loss, has a row of `ld` samples per output.
struct OutputBlock {
  Index outputs, ld;
  const double *y, *a;
  const double* t;  // NaN for a gap, which counts for nothing
  const double* w;  // the errors' weights, with rows `w_stride` apart: 0 if the outputs share one
  Index w_stride;
  const double* output_weights;  // one per output; ones unless the loss has a noise level

  Index size() const { return outputs * ld; }
  const double* weights_of(Index c) const { return w + c * w_stride; }
};

class Loss {
 public:
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;

  // True if y = n^M: the loss then includes the last transfer function.
  virtual bool reads_net_input() const = 0;

  // True if F is −2·log likelihood, with no noise level left to estimate.
  virtual bool is_deviance() const = 0;

  // Adds each output's error, without its output weight, to `errors`, and sets s = ∂F/∂y.
  // `scratch` has room for one row.
  virtual void measure(const OutputBlock& block, double* errors, double* s,
                       double* scratch) const = 0;

  virtual void find_roots(const OutputBlock& block, double* r) const = 0;
  virtual void whiten(const OutputBlock& block, const double* r, double* y) const;    // y ← −Lᵀy
  virtual void unwhiten(const OutputBlock& block, const double* r, double* z) const;  // z ← −Lz

  // True if Λ_q = ρ_q²·diag(output weights) wherever a sample's outputs share one weight and have
  // no gaps. JᵀJ may then take its factored form, which reads ρ in place of r.
  virtual bool has_sample_roots() const { return false; }

  // One row: ρ. Throws unless has_sample_roots().
  virtual void find_sample_roots(const OutputBlock& block, double* rho) const;

 protected:
  Loss() = default;
  ~Loss() = default;  // trivial, so that a loss outlasts threads that are still training at exit
};

// "squared", or "cross_entropy" after logsig or softmax. The loss lives as long as the process.
const Loss& loss_named(std::string_view name, const Layout& layout);

}  // namespace marquardt
