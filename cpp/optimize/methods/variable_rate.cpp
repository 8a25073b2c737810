#include "linalg/vectors.hpp"
#include "optimize/methods/learning_rate.hpp"
#include "optimize/methods/methods.hpp"
#include "optimize/methods/rest.hpp"

namespace marquardt {
namespace {

// VLBP, section 12.2.2: momentum steps, judged by three rules.
class VariableRate : public Method {
 public:
  explicit VariableRate(const Settings& settings)
      : alpha_(settings.at("alpha")),
        gamma_(settings.at("gamma")),
        original_gamma_(gamma_),
        eta_(settings.at("eta")),
        rho_(settings.at("rho")),
        zeta_(settings.at("zeta")) {
    report("alpha", alpha_);
    report("gamma", gamma_);
    report("rejected", rejected_);
    keep("rested", rest_.rested);
    keep("dx", dx_);
  }

  void start(Objective& objective, Point& current) override {
    dx_.resize(current.x.size());
    if (std::isnan(alpha_))
      alpha_ = stable_learning_rate(objective, current, objective.sums().rows());
  }

  Stop step(Objective& objective, Point& current) override {
    objective.differentiate(current);
    combine(gamma_, dx_, -(1 - gamma_) * alpha_, current.gradient, dx_);
    Objective::drop_pinned(current, dx_);
    objective.move(trial_, current, 1, dx_);
    const bool rests = trial_.x == current.x;
    if (rests && is_zero(current.gradient)) return Stop::gradient;
    if (rest_.stops_after(rests, /*may_turn=*/true)) return Stop::no_progress;
    objective.differentiate(trial_);

    rejected_ = trial_.objective <= (1 + zeta_) * current.objective ? 0 : 1;
    if (rejected_ != 0) {  // rule 1
      alpha_ *= rho_;
      gamma_ = 0;
      std::ranges::fill(dx_, 0.0);
      return Stop::none;
    }
    if (trial_.objective < current.objective) {  // rule 2; rule 3 changes neither
      alpha_ = std::min(alpha_ * eta_, std::numeric_limits<double>::max());
      gamma_ = original_gamma_;
    }
    std::swap(current, trial_);
    return Stop::none;
  }

 private:
  double alpha_, gamma_, original_gamma_, eta_, rho_, zeta_, rejected_ = 0;
  RestStop rest_;
  Vector dx_;
  Point trial_;
};

}  // namespace

std::unique_ptr<Method> make_variable_rate(const Settings& settings) {
  return std::make_unique<VariableRate>(settings);
}

}  // namespace marquardt
