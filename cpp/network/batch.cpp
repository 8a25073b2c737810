#include "network/batch.hpp"

#include <algorithm>

namespace marquardt {

Batch::Batch(const Layout& layout, const Loss& loss, ConstSpan output_weights, Index capacity,
             Index free_slots)
    : pass_(layout, capacity, first_free_slot + free_slots),
      loss_(loss),
      y_slot_(loss.reads_net_input() ? first_slot : Pass::activations),
      output_weights_(output_weights),
      outputs_(3 * layout.outputs() * round_up(capacity, widest_lanes)) {}

double* Batch::weights(Index weight_rows) {
  weight_rows_ = weight_rows;
  return output_rows(1);
}

OutputBlock Batch::output_block() const {
  const int M = pass_.layout().depth();
  return {.outputs = pass_.layout().outputs(),
          .ld = pass_.ld(),
          .y = pass_.slot(y_slot_, M),
          .a = pass_.a(M),
          .t = targets(),
          .w = weights_of(0),
          .w_stride = weight_stride(),
          .output_weights = output_weights_.data()};
}

void Batch::forward(const double* x) { pass_.forward(x, y_slot_); }

void Batch::measure(double* errors) {
  loss_.measure(output_block(), errors, pass_.slot(s_slot, pass_.layout().depth()), roots());
}

void Batch::backward(const double* x, Index slot) {
  if (y_is_activation()) pass_.chain(slot, pass_.layout().depth());
  pass_.backward(x, slot);
}

void Batch::find_roots() { loss_.find_roots(output_block(), roots()); }

void Batch::find_sample_roots(double* rho) const { loss_.find_sample_roots(output_block(), rho); }

void Batch::whiten(double* y) const { loss_.whiten(output_block(), roots(), y); }

void Batch::unwhiten(double* z) const { loss_.unwhiten(output_block(), roots(), z); }

// ∂F/∂y = −2Lv
void Batch::residuals(double* v) const {
  const double *s = pass_.slot(s_slot, pass_.layout().depth()), *r = roots();
  for (Index i = 0; i < pass_.layout().outputs() * pass_.ld(); ++i) {
    v[i] = r[i] > 0 ? -s[i] / (2 * r[i]) : 0;
  }
}

void Batch::marquardt_sensitivities(const double* x, Index c, Index slot) {
  double* start = pass_.slot(slot, pass_.layout().depth());
  std::fill_n(start, pass_.layout().outputs() * pass_.ld(), 0.0);
  std::fill_n(start + c * pass_.ld(), pass_.ld(), 1.0);
  unwhiten(start);
  backward(x, slot);
}

double* Batch::second_order(const double* x, const double* dx) {
  pass_.taylor(x, dx, first_slot, second_slot, y_is_activation());
  double* coefficient = pass_.slot(second_slot, pass_.layout().depth());
  whiten(coefficient);
  return coefficient;
}

}  // namespace marquardt
