// Normal equations in which many small groups of parameters meet only through the shared ones:
//
//   H = [A  Bᵀ]     with D block diagonal.
//       [B  D ]
//
// A Schur complement removes the groups, so the cost grows in proportion to their number.
#pragma once

#include "optimize/local_model.hpp"

namespace marquardt {

// The rows [B D] of each group, with D from the column `diagonal()` on and zeros between.
struct Border {
  Index shared, groups, size;
  Vector values;

  Border(Index shared_parameters, Index group_count, Index group_size)
      : shared(shared_parameters),
        groups(group_count),
        size(group_size),
        values(groups * size * ld()) {}

  Index diagonal() const { return round_up(shared, widest_lanes); }
  Index ld() const { return diagonal() + round_up(size, widest_lanes); }
  double* rows(Index group) { return values.data() + group * size * ld(); }
};

// H ← H ± JᵀJ, for dense rows of J that are padded with zeros to whole panels.
void add_gram(const double* J, Index rows, Index ld, Store store, StripMatrix& H);

class ArrowSums : public Sums {
 public:
  // The shared parameters come first.
  ArrowSums(Index shared, Index groups, Index size, Index rows, Vector counts)
      : Sums(shared + groups * size, rows, std::move(counts)),
        shared_(shared),
        groups_(groups),
        size_(size) {}

  Border new_border() const { return {shared_, groups_, size_}; }

  // A, [B D] and g = Jᵀv.
  virtual void arrow_equations(ConstSpan x, StripMatrix& A, Border& border, Span g) = 0;

  void normal_equations(ConstSpan x, Fidelity fidelity, StripMatrix& H, Span g) override;
  // Its log_determinant() and effective_parameters() are those of the shared parameters.
  std::unique_ptr<LocalModel> make_model(Team& team) override;

 private:
  Index shared_, groups_, size_;
};

}  // namespace marquardt
