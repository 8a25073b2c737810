#include "optimize/arrow_model.hpp"

#include <stdexcept>

#include "base/machine.hpp"
#include "linalg/vectors.hpp"

namespace marquardt {
namespace {

class ArrowModel : public LocalModel {
 public:
  ArrowModel(ArrowSums& sums, Border border, Team& team)
      : LocalModel(sums.parameters(), border.shared, team),
        sums_(sums),
        border_(std::move(border)),
        eliminated_(border_),
        reduced_(border_.shared) {}

  // With D + δI = UᵀU and E = U⁻ᵀB, the complement is A − EᵀE.
  bool factor(double mu) override {
    constexpr Index block = 64;
    mu_ = mu;
    eliminated_.values = border_.values;
    for (Index group = 0; group < border_.groups; ++group) {
      if (!eliminate(eliminated_.rows(group))) return false;
    }
    std::copy_n(matrix_.strip(0), StripMatrix::offset(matrix_.strips()), reduced_.strip(0));
    const Index rows = border_.groups * border_.size, ld = border_.ld();
    for (Index first = 0; first < rows; first += block) {
      add_gram(&eliminated_.values[first * ld], std::min(block, rows - first), ld, Store::subtract,
               reduced_);
      team_.check(0, static_cast<double>(block * ld * ld));
    }
    return factor_.factor(reduced_, penalty_ + mu, team_);
  }

  void step(Span dx) override {
    scale(-1, g_, dx);
    solve(dx);
  }

  bool acceleration(ConstSpan dx, Span correction) override {
    if (!sums_.second_order(x_, dx, fidelity_, correction)) return false;
    scale(-1, correction, correction);
    solve(correction);
    return true;
  }

 protected:
  void evaluate(Span half_gradient) override {
    sums_.arrow_equations(x_, matrix_, border_, half_gradient);
  }

  void complete_matrix() override {
    if (!pinned_.empty()) throw std::invalid_argument("a free run takes neither free nor bound");
  }

 private:
  // [B D] ← [E U], by rows.
  bool eliminate(double* rows) const {
    const Index ld = border_.ld(), diagonal = border_.diagonal();
    for (Index i = 0; i < border_.size; ++i) {
      const Span row(rows + i * ld, ld);
      row[diagonal + i] += penalty_ + mu_;
      for (Index k = 0; k < i; ++k) add(-rows[k * ld + diagonal + i], Span(rows + k * ld, ld), row);
      if (!(row[diagonal + i] > 0)) return false;
      scale(1 / std::sqrt(row[diagonal + i]), row, row);
    }
    return true;
  }

  void solve(Span b) {
    const Index ld = border_.ld(), diagonal = border_.diagonal(), size = border_.size;
    const Span shared = b.first(border_.shared);
    for (Index group = 0; group < border_.groups; ++group) {
      const double* rows = eliminated_.rows(group);
      const Span own = b.subspan(border_.shared + group * size, size);
      for (Index i = 0; i < size; ++i) {
        for (Index k = 0; k < i; ++k) own[i] -= rows[k * ld + diagonal + i] * own[k];
        own[i] /= rows[i * ld + diagonal + i];
        add(-own[i], {rows + i * ld, shared.size()}, shared);
      }
    }
    factor_.solve(shared);
    for (Index group = 0; group < border_.groups; ++group) {
      const double* rows = eliminated_.rows(group);
      const Span own = b.subspan(border_.shared + group * size, size);
      for (Index i = size - 1; i >= 0; --i) {
        own[i] -= dot({rows + i * ld, shared.size()}, shared);
        for (Index k = i + 1; k < size; ++k) own[i] -= rows[i * ld + diagonal + k] * own[k];
        own[i] /= rows[i * ld + diagonal + i];
      }
    }
  }

  ArrowSums& sums_;
  Border border_, eliminated_;
  StripMatrix reduced_;
};

}  // namespace

void add_gram(const double* J, Index rows, Index ld, Store store, StripMatrix& H) {
  for (Index strip = 0; strip < H.strips(); ++strip) {
    kernels().f64.product({.rows = H.height(strip),
                           .columns = H.width(strip),
                           .depth = rows,
                           .A = J,
                           .a_row = 1,
                           .a_depth = ld,
                           .B = J + strip * strip_columns,
                           .ldb = ld,
                           .C = H.strip(strip),
                           .ldc = strip_columns,
                           .store = store});
  }
}

void ArrowSums::normal_equations(ConstSpan x, Fidelity /*fidelity*/, StripMatrix& H, Span g) {
  StripMatrix A(shared_);
  Border border = new_border();
  arrow_equations(x, A, border, g);
  std::fill_n(H.strip(0), StripMatrix::offset(H.strips()), 0.0);
  for (Index j = 0; j < shared_; ++j) {
    for (Index i = 0; i <= j; ++i) H.at(i, j) = A.at(i, j);
  }
  for (Index own = 0; own < groups_ * size_; ++own) {
    const double* row = &border.values[own * border.ld()];
    const Index j = shared_ + own, place = own % size_;
    for (Index i = 0; i < shared_; ++i) H.at(i, j) = row[i];
    for (Index i = 0; i <= place; ++i) H.at(j - place + i, j) = row[border.diagonal() + i];
  }
}

std::unique_ptr<LocalModel> ArrowSums::make_model(Team& team) {
  const auto border = static_cast<double>(groups_ * size_ * (shared_ + size_)) * sizeof(double);
  require_memory(5 * StripMatrix::bytes(shared_) + 2 * border, "JᵀJ with its Cholesky factor",
                 "Use fewer states or hidden units.");
  return std::make_unique<ArrowModel>(*this, new_border(), team);
}

}  // namespace marquardt
