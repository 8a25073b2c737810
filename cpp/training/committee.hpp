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

// A weighted sum of networks with the same inputs and outputs, with the outputs scaled back. It is
// a view: a lone network is a committee of one. Inputs are scaled by the Table that they come in.
class Committee {
 public:
  // `outputs` may be null for no scaling. With no members, every output is constant.
  Committee(std::span<const Member> members, const Encoder* outputs);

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
  void predict_block(Pass& pass, double* out, Index ld_out) const;
  void fill_constants(Index rows, double* out, Index ld_out) const;

  std::span<const Member> members_;
  const Encoder* outputs_;
  const Layout* largest_ = nullptr;
  double work_ = 0;
};

}  // namespace marquardt
