#pragma once

#include <cstdint>
#include <vector>

#include "linalg/cholesky.hpp"
#include "optimize/sums.hpp"

namespace marquardt {

using Mask = std::vector<std::uint8_t>;

// The Gauss-Newton model of F + λxᵀx around one point. Methods see no matrix: a subclass decides
// which one stands for H = JᵀJ. Below, g = Jᵀv + λx, and pinned parameters are left out of both.
class LocalModel {
 public:
  static constexpr const char* advice =
      "Use LBFGS() or SCG(), which store no matrix, or a smaller network.";

  LocalModel(Index parameters, Index matrix_size, Team& team);
  virtual ~LocalModel() = default;
  LocalModel(const LocalModel&) = delete;
  LocalModel& operator=(const LocalModel&) = delete;

  // Linearises the errors at x, and returns Jᵀv. pin() and penalize() follow.
  ConstSpan linearize(ConstSpan x, Fidelity fidelity);
  void pin(const Mask& pinned);  // empty for none
  void penalize(double penalty);

  ConstSpan gradient() const { return g_; }
  double largest_curvature() const { return matrix_.largest_diagonal(); }

  // False if g or the matrix has overflowed or is undefined.
  bool is_finite() const;

  // False unless H + (λ + μ)I is positive definite. The functions below need it to be.
  virtual bool factor(double mu);

  // Δx = −(H + (λ + μ)I)⁻¹g
  virtual void step(Span dx) = 0;

  // Half the geodesic acceleration along dx: the next term of the step. False if it is not known.
  virtual bool acceleration(ConstSpan dx, Span correction) = 0;

  // What the model says that dx = step() takes off the objective.
  double predicted_decrease(ConstSpan dx) const;

  // With δ = λ + μ: tr H(H + δI)⁻¹, and log det(I + H/δ). Both are the same for JJᵀ.
  double effective_parameters();
  double log_determinant() const;

 protected:
  virtual void evaluate(Span half_gradient) = 0;
  virtual void complete_matrix() = 0;
  void drop_pinned(Span vector) const;

  Team& team_;
  StripMatrix matrix_;
  Cholesky factor_;
  Vector x_, g_;
  Fidelity fidelity_;
  Mask pinned_;
  double penalty_ = 0, mu_ = 0;

 private:
  Vector half_gradient_, inverse_diagonal_;
};

}  // namespace marquardt
