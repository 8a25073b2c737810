#include "network/loss.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace marquardt {
namespace {

// Keeps r from 0 where an output has saturated, since v is a quotient by r.
constexpr double least_variance = 1e-30;

// Each error's weight times its output's, and 0 for a gap.
void find_weights(const OutputBlock& block, double* out) {
  for (Index c = 0; c < block.outputs; ++c) {
    const double* w = block.weights_of(c);
    const double factor = block.output_weights[c];
    for (Index q = 0, i = c * block.ld; q < block.ld; ++q, ++i) {
      const double weighted = factor * w[q];
      out[i] = std::isnan(block.t[i]) ? 0 : weighted;
    }
  }
}

// F = Σ w(t − a)², and Λ = diag(w).
class SquaredLoss final : public Loss {
 public:
  bool reads_net_input() const override { return false; }
  bool is_deviance() const override { return false; }

  void measure(const OutputBlock& block, double* errors, double* s,
               double* /*scratch*/) const override {
    for (Index c = 0, i = 0; c < block.outputs; ++c, i += block.ld) {
      errors[c] += kernels().squared_error(block.t + i, block.y + i, block.weights_of(c),
                                           -2 * block.output_weights[c], s + i, block.ld);
    }
  }

  void find_roots(const OutputBlock& block, double* r) const override {
    find_weights(block, r);
    kernels().square_root(r, r, block.size());
  }

  bool has_sample_roots() const override { return true; }

  void find_sample_roots(const OutputBlock& block, double* rho) const override {
    kernels().square_root(block.weights_of(0), rho, block.ld);
  }
};

// F = −2Σ w(t log a + (1 − t) log(1 − a)), from n so that saturation loses nothing.
// Λ = diag(w·a(1 − a)).
class LogisticLoss final : public Loss {
 public:
  bool reads_net_input() const override { return true; }
  bool is_deviance() const override { return true; }

  void measure(const OutputBlock& block, double* errors, double* s,
               double* /*scratch*/) const override {
    const double *n = block.y, *a = block.a, *t = block.t;
    for (Index c = 0, i = 0; c < block.outputs; ++c) {
      const double* w = block.weights_of(c);
      for (Index q = 0; q < block.ld; ++q, ++i) {
        s[i] = 0;
        if (std::isnan(t[i]) || w[q] == 0) continue;
        s[i] = 2 * w[q] * (a[i] - t[i]);
        errors[c] +=
            2 * w[q] * (n[i] * ((n[i] > 0 ? 1 : 0) - t[i]) + std::log1p(std::exp(-std::abs(n[i]))));
      }
    }
  }

  void find_roots(const OutputBlock& block, double* r) const override {
    const double* a = block.a;
    find_weights(block, r);
    for (Index i = 0; i < block.size(); ++i) r[i] *= std::max(a[i] * (1 - a[i]), least_variance);
    kernels().square_root(r, r, block.size());
  }
};

// F = −2Σ w t log a. With the mass m = Σ_c w_c t_c, ∂F/∂n = 2(m·a − w∘t) and Λ = m(diag(a) − aaᵀ).
// Column c of L is r_c(e_c − a). The entries of ∂F/∂n sum to 0, so v is still the quotient by r.
class SoftmaxLoss final : public Loss {
 public:
  bool reads_net_input() const override { return true; }
  bool is_deviance() const override { return true; }

  void measure(const OutputBlock& block, double* errors, double* s,
               double* scratch) const override {
    const Index ld = block.ld;
    const double *a = block.a, *t = block.t;
    double* mass = scratch;
    std::fill_n(mass, ld, 0.0);
    std::fill_n(s, block.size(), 0.0);
    for (Index c = 0; c < block.outputs; ++c) {
      const double* w = block.weights_of(c);
      for (Index q = 0, i = c * ld; q < ld; ++q, ++i) {
        if (!(t[i] > 0 && w[q] > 0)) continue;
        errors[c] -= 2 * w[q] * t[i] * log_probability(block, i, q);
        mass[q] += 2 * w[q] * t[i];
        s[i] = -2 * w[q] * t[i];
      }
    }
    for (Index c = 0; c < block.outputs; ++c) {
      for (Index q = 0; q < ld; ++q) s[c * ld + q] += mass[q] * a[c * ld + q];
    }
  }

  void find_roots(const OutputBlock& block, double* r) const override {
    const Index ld = block.ld, end = block.size();
    find_weights(block, r);
    for (Index q = 0; q < ld; ++q) {
      double mass = 0;
      for (Index i = q; i < end; i += ld) mass += r[i] > 0 ? r[i] * block.t[i] : 0;
      for (Index i = q; i < end; i += ld) r[i] = mass * std::max(block.a[i], least_variance);
    }
    kernels().square_root(r, r, end);
  }

  void whiten(const OutputBlock& block, const double* r, double* y) const override {
    const Index ld = block.ld, end = block.size();
    for (Index q = 0; q < ld; ++q) {
      double mean = 0;
      for (Index i = q; i < end; i += ld) mean += block.a[i] * y[i];
      for (Index i = q; i < end; i += ld) y[i] -= mean;
    }
    Loss::whiten(block, r, y);
  }

  void unwhiten(const OutputBlock& block, const double* r, double* z) const override {
    const Index ld = block.ld, end = block.size();
    Loss::unwhiten(block, r, z);
    for (Index q = 0; q < ld; ++q) {
      double sum = 0;
      for (Index i = q; i < end; i += ld) sum += z[i];
      for (Index i = q; i < end; i += ld) z[i] -= sum * block.a[i];
    }
  }

 private:
  // log a[i], which belongs to sample q. Where a[i] underflows, it follows from the largest a.
  static double log_probability(const OutputBlock& block, Index i, Index q) {
    const double *n = block.y, *a = block.a;
    if (a[i] > 1e-300) return std::log(a[i]);
    Index top = q;
    for (Index k = q; k < block.size(); k += block.ld) top = n[k] > n[top] ? k : top;
    return n[i] - n[top] + std::log(a[top]);
  }
};

}  // namespace

void Loss::whiten(const OutputBlock& block, const double* r, double* y) const {
  for (Index i = 0; i < block.size(); ++i) y[i] *= -r[i];
}

// A diagonal L is its own transpose.
void Loss::unwhiten(const OutputBlock& block, const double* r, double* z) const {
  Loss::whiten(block, r, z);
}

void Loss::find_sample_roots(const OutputBlock& /*block*/, double* /*rho*/) const {
  throw std::logic_error("this loss has no root that a sample's outputs share");
}

const Loss& loss_named(std::string_view name, const Layout& layout) {
  static constexpr SquaredLoss squared;
  static constexpr LogisticLoss logistic;
  static constexpr SoftmaxLoss softmax;
  if (name == "squared") return squared;
  if (name != "cross_entropy") throw std::invalid_argument("unknown loss " + std::string(name));
  if (layout.last().is("logsig")) return logistic;
  if (layout.last().is("softmax")) return softmax;
  throw std::invalid_argument(std::string("cross_entropy needs softmax or logsig last, but got ") +
                              layout.last().f().name);
}

}  // namespace marquardt
