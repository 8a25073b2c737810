#include "training/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

namespace marquardt {
namespace {

struct Belief {
  Vector x, P;
  double deviance = 0;  // −2·log likelihood of the measurements so far
};

const TransferKernels& tansig() {
  return *std::find_if(kernels().transfers, kernels().transfers + kernels().transfer_count,
                       [](const auto& f) { return std::string_view(f.name) == "tansig"; });
}

class Stepper {
 public:
  explicit Stepper(const TrackedSystem& system)
      : r_(system.recurrence),
        noise_(system.noise),
        n_(r_.states),
        z_(n_ + r_.inputs + 1),
        width_(z_ + r_.hidden),
        rows_(n_ + r_.outputs),
        a_(width_ + widest_lanes),
        next_(rows_ + widest_lanes),
        sloped_(r_.hidden * n_),
        F_(rows_ * n_),
        FP_(rows_ * n_),
        joint_(rows_ * rows_),
        column_(rows_) {}

  // x ← x⁺. Returns y, which holds until the next call.
  const double* advance(Vector& x, const double* u) {
    std::ranges::copy(x, a_.begin());
    std::copy_n(u, r_.inputs, &a_[n_]);
    a_[z_ - 1] = 1;
    if (r_.hidden > 0) {
      kernels().weigh_row(r_.W, nullptr, a_.data(), &a_[z_], r_.hidden, z_);
      tansig_.apply(&a_[z_], &a_[z_], r_.hidden, 1);
    }
    kernels().weigh_row(r_.N, nullptr, a_.data(), next_.data(), rows_, width_);
    std::copy_n(next_.begin(), n_, x.begin());
    return &next_[n_];
  }

  // [x⁺; y] has the covariance FPFᵀ + noise. It is conditioned on one measurement after another.
  void absorb(Belief& belief, const double* u, const double* y) {
    advance(belief.x, u);
    if (n_ == 0) return;
    spread(belief.P);
    for (Index k = n_; k < rows_; ++k) {
      const double variance = joint_[k * rows_ + k], surprise = y[k - n_] - next_[k];
      if (std::isnan(y[k - n_]) || variance <= 0) continue;
      belief.deviance += surprise * surprise / variance + std::log(variance);
      std::copy_n(&joint_[k * rows_], rows_, column_.begin());
      for (Index i = 0; i < rows_; ++i) {
        const double gain = column_[i] / variance;
        next_[i] += gain * surprise;
        for (Index j = 0; j < rows_; ++j) joint_[i * rows_ + j] -= gain * column_[j];
      }
    }
    if (std::isnan(belief.deviance)) belief.deviance = std::numeric_limits<double>::infinity();
    std::copy_n(next_.begin(), n_, belief.x.begin());
    for (Index i = 0; i < n_; ++i) {
      for (Index j = 0; j < n_; ++j) {
        belief.P[i * n_ + j] = (joint_[i * rows_ + j] + joint_[j * rows_ + i]) / 2;
      }
    }
  }

 private:
  void spread(const Vector& P) {
    for (Index k = 0; k < r_.hidden; ++k) {
      const double slope = 1 - a_[z_ + k] * a_[z_ + k];
      for (Index j = 0; j < n_; ++j) sloped_[k * n_ + j] = slope * r_.W[k * z_ + j];
    }
    for (Index i = 0; i < rows_; ++i) std::copy_n(r_.N + i * width_, n_, &F_[i * n_]);
    multiply(r_.N + z_, width_, r_.hidden, sloped_, F_, Store::add);
    multiply(F_.data(), n_, n_, P, FP_, Store::assign);
    std::copy_n(noise_, rows_ * rows_, joint_.begin());
    kernels().dots({.rows = rows_,
                    .columns = rows_,
                    .depth = n_,
                    .A = FP_.data(),
                    .lda = n_,
                    .B = F_.data(),
                    .ldb = n_,
                    .C = joint_.data(),
                    .ldc = rows_,
                    .store = Store::add});
  }

  // B and C have a column for each state.
  void multiply(const double* A, Index lda, Index depth, const Vector& B, Vector& C,
                Store store) const {
    kernels().f64.product({.rows = rows_,
                           .columns = n_,
                           .depth = depth,
                           .A = A,
                           .a_row = lda,
                           .a_depth = 1,
                           .B = B.data(),
                           .ldb = n_,
                           .C = C.data(),
                           .ldc = n_,
                           .store = store});
  }

  const Recurrence& r_;
  const TransferKernels& tansig_ = tansig();
  const double* noise_;
  Index n_, z_, width_, rows_;
  Vector a_, next_, sloped_, F_, FP_, joint_, column_;
};

}  // namespace

void track(const TrackedSystem& system, const Signals& signals, Index ahead, double* outputs,
           double* states, Team& team) {
  const Recurrence& r = system.recurrence;
  const Index n = r.states, m = r.inputs, p = r.outputs;
  const auto work = static_cast<double>(8 * (n + p + r.hidden) * (n + m + r.hidden + 1));
  Stepper stepper(system);
  std::vector<Belief> beliefs;
  beliefs.reserve(system.start_count);
  for (Index i = 0; i < system.start_count; ++i) {
    beliefs.push_back({.x = {system.starts + i * n, system.starts + (i + 1) * n},
                       .P = {system.spread, system.spread + n * n}});
  }
  Vector x;
  for (Index known = 0; known < signals.rows; ++known) {
    const auto best = std::ranges::min_element(beliefs, {}, &Belief::deviance);
    x = best->x;
    if (known == system.trial_rows) beliefs = {Belief(*best)};

    // The rows that have just these measurements to go on.
    const bool last = known == signals.measured;
    const Index due = known + ahead - 1, first = known == 0 ? 0 : due;
    const Index end = last ? signals.rows : std::min(due + 1, signals.rows);
    if (states != nullptr) std::ranges::copy(x, states + known * n);
    for (Index t = known; t < end && first < end; ++t) {
      if (states != nullptr && last) std::ranges::copy(x, states + t * n);
      const double* y = stepper.advance(x, signals.u + t * m);
      if (t >= first) std::copy_n(y, p, outputs + t * p);
      team.check(0, work);
    }
    if (last) return;
    for (Belief& belief : beliefs)
      stepper.absorb(belief, signals.u + known * m, signals.y + known * p);
    team.check(0, work * static_cast<double>(beliefs.size()));
  }
}

}  // namespace marquardt
