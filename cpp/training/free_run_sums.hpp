#pragma once

#include "optimize/arrow_model.hpp"
#include "training/free_run.hpp"
#include "training/groups.hpp"

namespace marquardt {

// The squared errors of a free run. Each segment's x₀ is a group of parameters.
class FreeRunSums : public ArrowSums {
 public:
  FreeRunSums(const FreeRun& problem, Team& team);

  void value(ConstSpan x, Span errors) override;
  void gradient(ConstSpan x, Span errors, Span gradient) override;
  void arrow_equations(ConstSpan x, StripMatrix& A, Border& border, Span g) override;
  bool second_order(ConstSpan x, ConstSpan dx, Fidelity fidelity, Span out) override;
  bool begin_epoch(Index epoch) override;

  // Writes the state at each row of a segment to that row of `states`.
  void trajectory(ConstSpan x, double* states);

 private:
  // What one group of segments works with. Arrays are laid out as in Runs.
  struct Workspace {
    Buffer<double> tape, v, x, work, squares, pulled;
  };

  template <class Body>
  void for_each_batch(const Recurrence& r, ConstSpan x, bool taped, double work, const Body& body);
  void load_starts(ConstSpan x, Index first, double* lanes) const;
  void add_up_errors(Span errors) const;
  void pull(ConstSpan x, ConstSpan dx, Span out);
  void scale_equations(StripMatrix& A, Border& border, Span g) const;

  const FreeRun& problem_;
  const Segments& segments_;
  Team& team_;
  Groups groups_;
  std::vector<Workspace> spaces_;
  std::vector<StripMatrix> grams_;  // of the groups after the first
  Vector latest_errors_;
};

}  // namespace marquardt
