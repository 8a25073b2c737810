#pragma once

#include <vector>

#include "base/team.hpp"
#include "network/pass.hpp"
#include "training/table.hpp"

namespace marquardt {

struct Member {
  const Layout* layout;
  const double* x;
  double share;
};

// Members that take over where the others disagree. With their variance v_k about their mean ā_k,
// u = Σ gains_k·v_k and the trust w = 1/(1 + u²), the output is w·ā + (1 − w)·(the sum of these).
struct Fallback {
  std::span<const Member> members;
  ConstSpan gains;
};

// A weighted sum of networks with the same inputs and outputs, with the outputs scaled back. It is
// a view: a lone network is a committee of one. Inputs are scaled by the Table that they come in.
class Committee {
 public:
  // `outputs` may be null for no scaling. With no members, every output is constant.
  Committee(std::span<const Member> members, const Encoder* outputs, Fallback fallback = {});

  Index outputs() const;
  double work() const { return work_; }

  // out is (Q, outputs).
  void predict(const Table& P, double* out, Team& team) const;

  // Row by row, so that `out` may be among the inputs of later rows. Stops at the first row whose
  // output is not finite, and returns the number of rows before it.
  Index predict_in_order(const Table& P, double* out, Index ld_out, Team& team) const;

  // ∂y/∂p for the transformed values, before they are standardised.
  // out is (Q, outputs, inputs.columns()), and holds zeros.
  void derivative(const Table& P, const Encoder& inputs, double* out, Team& team) const;

 private:
  // A block's rows for each output, beyond every member's activations. `trust` has one row.
  struct Sums {
    double *mean, *plain, *variance, *trust;
  };

  Sums sum_members(Pass& pass) const;
  void add_up(std::span<const Member> members, Pass& pass, double* sum, double* squares) const;
  void predict_block(Pass& pass, double* out, Index ld_out) const;
  void fill_constants(Index rows, double* out, Index ld_out) const;

  std::span<const Member> members_;
  const Encoder* outputs_;
  Fallback fallback_;
  Index slots_ = 1;
  const Layout* largest_ = nullptr;
  double work_ = 0;
};

}  // namespace marquardt
