#include "linalg/vectors.hpp"
#include "optimize/methods/learning_rate.hpp"
#include "optimize/methods/methods.hpp"
#include "optimize/methods/rest.hpp"

namespace marquardt {
namespace {

// MOBP, eq. 12.2.1-6:  Δx(k) = γΔx(k − 1) − (1 − γ)αg.  SDBP is the case γ = 0.
// g is summed over a batch of rows. When α is left to us, an epoch that raises the objective is
// undone and α is cut, so that training converges however the curvature grows.
class Momentum : public Method {
 public:
  explicit Momentum(const Settings& settings)
      : alpha_(settings.at("alpha")),
        gamma_(settings.contains("gamma") ? settings.at("gamma") : 0),
        batch_size_(settings.at("batch_size")),
        shuffle_(settings.at("shuffle") != 0),
        guarded_(std::isnan(alpha_)) {
    report("alpha", alpha_);
    report("rejected", rejected_);
    keep("rested", rest_.rested);
    keep("dx", dx_);
  }

  void start(Objective& objective, Point& current) override {
    const auto rows = static_cast<double>(objective.sums().rows());
    batch_rows_ = static_cast<Index>(batch_size_ < rows ? batch_size_ : rows);  // NaN: all
    dx_.resize(current.x.size());
    if (std::isnan(alpha_)) alpha_ = stable_learning_rate(objective, current, batch_rows_);
  }

  Stop step(Objective& objective, Point& current) override {
    const bool whole = batch_rows_ == objective.sums().rows();
    if (whole || guarded_) {
      objective.differentiate(current);
      if (is_zero(current.gradient) && is_zero(dx_)) return Stop::gradient;
    }
    const double least_gain = guarded_ && !whole ? gain_to_expect(objective, current) : 0;
    if (whole) {
      update(objective, current);
    } else {
      present_batches(objective, current);
    }
    if (whole || guarded_) {
      objective.differentiate(trial_);
    } else {
      objective.evaluate(trial_);
    }

    constexpr double cut = 0.7;
    const double gain = current.objective - trial_.objective;
    const bool cuts = guarded_ && !(gain >= least_gain);
    if (cuts) alpha_ *= cut;
    rejected_ = guarded_ && !(gain >= 0) ? 1 : 0;
    if (rejected_ != 0) {
      std::ranges::fill(dx_, 0.0);
      return Stop::none;
    }
    if (!std::isfinite(trial_.objective)) return Stop::diverged;
    const bool rests = trial_.x == current.x && !cuts;
    if (rest_.stops_after(rests, /*may_turn=*/gamma_ != 0)) return Stop::no_progress;
    std::swap(current, trial_);
    return Stop::none;
  }

 private:
  void update(const Objective& objective, const Point& from) {
    if (gamma_ == 0) return objective.move(trial_, from, -alpha_, from.gradient);
    combine(gamma_, dx_, -(1 - gamma_) * alpha_, from.gradient, dx_);
    Objective::drop_pinned(from, dx_);
    objective.move(trial_, from, 1, dx_);
  }

  void present_batches(Objective& objective, const Point& current) {
    const Index rows = objective.sums().rows();
    objective.place(trial_, current.x);
    // Single batches would pull a pinned parameter off its bound, and raise F at any α.
    if (guarded_) Objective::drop_pinned(current, dx_);
    for (Index first = 0; first < rows; first += batch_rows_) {
      objective.differentiate_batch(trial_, first, std::min(batch_rows_, rows - first), shuffle_);
      if (guarded_) Objective::drop_pinned(current, trial_.gradient);
      update(objective, trial_);
    }
  }

  // A quarter of α|g|²/batches, which one safe step on all the rows would gain. An epoch that gains
  // less is circling the minimum, at a distance that only a smaller α can shorten.
  double gain_to_expect(const Objective& objective, const Point& current) {
    objective.move(trial_, current, -alpha_, current.gradient);
    combine(1, trial_.x, -1, current.x, trial_.x);  // −αg, as far as the bound allows
    const double share =
        static_cast<double>(batch_rows_) / static_cast<double>(objective.sums().rows());
    return share * dot(trial_.x, trial_.x) / (4 * alpha_);
  }

  double alpha_, gamma_, batch_size_;
  bool shuffle_, guarded_;
  double rejected_ = 0;
  RestStop rest_;
  Index batch_rows_ = 0;
  Vector dx_;
  Point trial_;
};

}  // namespace

std::unique_ptr<Method> make_momentum(const Settings& settings) {
  return std::make_unique<Momentum>(settings);
}

}  // namespace marquardt
