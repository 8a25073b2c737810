#include "training/committee.hpp"

#include "linalg/vectors.hpp"
#include "training/blocks.hpp"

namespace marquardt {

Committee::Committee(std::span<const Member> members, const Encoder* outputs)
    : members_(members), outputs_(outputs) {
  for (const Member& member : members) {
    if (largest_ == nullptr || member.layout->rows() > largest_->rows()) largest_ = member.layout;
    work_ += member.layout->work();
  }
}

Index Committee::outputs() const {
  return outputs_ != nullptr ? outputs_->columns() : largest_->outputs();
}

void Committee::fill_constants(Index rows, double* out, Index ld_out) const {
  for (Index q = 0; q < rows; ++q) std::ranges::copy(outputs_->constants, out + q * ld_out);
}

void Committee::predict_block(Pass& pass, double* out, Index ld_out) const {
  const Index units = largest_->outputs(), ld = pass.ld(), samples = pass.samples();
  if (outputs_ == nullptr) {
    pass.forward(members_[0].x);
    return write_rows(pass.a(largest_->depth()), ld, units, samples, out, ld_out);
  }
  pass.use(*largest_);
  const Span sum(pass.slot(0, largest_->depth()), units * ld);  // beyond every member's activations
  std::ranges::fill(sum, 0.0);
  for (const Member& member : members_) {
    pass.use(*member.layout);
    pass.forward(member.x);
    add(member.share, ConstSpan(pass.a(member.layout->depth()), sum.size()), sum);
  }
  if (units < outputs()) fill_constants(samples, out, ld_out);
  for (Index k = 0; k < units; ++k) {
    const Feature output = outputs_->features[k];
    for (Index q = 0; q < samples; ++q)
      out[q * ld_out + output.column] = output.decode(sum[k * ld + q]);
  }
}

void Committee::predict(const Table& P, double* out, Team& team) const {
  if (members_.empty()) return fill_constants(P.rows(), out, outputs());
  for_each_block(
      *largest_, P, outputs_ != nullptr ? 1 : 0, work_, team,
      [&](Pass& pass, Index first) { predict_block(pass, out + first * outputs(), outputs()); });
}

Index Committee::predict_in_order(const Table& P, double* out, Index ld_out, Team& team) const {
  if (members_.empty()) {
    fill_constants(P.rows(), out, ld_out);
    return P.rows();
  }
  Pass pass(*largest_, 1, 1);
  pass.begin(1);
  for (Index q = 0; q < P.rows(); ++q, out += ld_out) {
    P.read({.first = q, .count = 1}, pass.a(0), 1);
    predict_block(pass, out, ld_out);
    if (!std::all_of(out, out + outputs(), [](double y) { return std::isfinite(y); })) return q;
    team.check(0, 10 * work_);
  }
  return P.rows();
}

void Committee::derivative(const Table& P, const Encoder& inputs, double* out, Team& team) const {
  if (members_.empty()) return;
  const Index units = largest_->outputs(), width = inputs.columns(), stride = outputs() * width;
  const double work = work_ * static_cast<double>(1 + units);
  for_each_block(*largest_, P, 1, work, team, [&](Pass& pass, Index first) {
    for (const Member& member : members_) {
      pass.use(*member.layout);
      pass.forward(member.x);
      for (Index k = 0; k < units; ++k) {
        const Feature& output = outputs_->features[k];
        pass.differentiate_output(member.x, k, member.share * output.scale, 0, 0);
        for (Index j = 0; j < P.columns(); ++j) {
          const Feature& input = inputs.features[j];
          if (!input.has_slope()) continue;
          const double* slope = pass.slot(0, 0) + j * pass.ld();
          double* entry = out + first * stride + output.column * width + input.column;
          for (Index q = 0; q < pass.samples(); ++q) entry[q * stride] += slope[q] * input.gain;
        }
      }
    }
  });
}

}  // namespace marquardt
