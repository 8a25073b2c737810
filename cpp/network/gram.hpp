#pragma once

#include <cstdint>

#include "base/team.hpp"
#include "linalg/strip_matrix.hpp"
#include "network/gram_plan.hpp"

namespace marquardt {

// JᵀJ without J: blocks of samples are added to compact sums, which are then spread out into H.
class Gram {
 public:
  // Samples per block: enough to hide the loads and stores of a tile's sums.
  static constexpr Index block_size = 128;

  // One thread's tables.
  struct Scratch {
    Buffer<double> doubles;
    Buffer<float> floats, narrowed;
  };

  // Part `index` of `count` parts of the sums, of about equal cost. The split changes no result.
  struct Slice {
    Index index, count;
  };

  // `shared_weights`: the outputs of each sample have one weight, and no gaps.
  Gram(const Layout& layout, const Loss& loss, bool shared_weights);

  const GramPlan& plan() const { return plan_; }
  double work_per_sample() const { return cost_; }

  // Of one thread's Batch and its float32 copy. With a slot per output, they can outgrow H.
  double block_bytes(Index capacity) const {
    return 1.5 * Pass::bytes(layout_, capacity, Batch::first_free_slot + plan_.free_slots());
  }

  // After batch.forward(): finds the sensitivities that the tables are made of.
  void prepare(Batch& batch, const double* x, Team& team, int worker) const;

  // Adds the block to one slice of `sums`, with products in T.
  template <class T>
  void accumulate(const Pass& pass, Slice slice, double* sums, Store store, Scratch& scratch,
                  Team& team, int worker) const;

  void assemble(const double* sums, const double* x, ConstSpan output_weights, StripMatrix& H,
                Team& team);

 private:
  // Lanes of a block that are packed together, and stay in the second-level cache.
  struct Panel {
    const GramBlock* block;
    Index first_lane, lanes, rows;
    double cost_before, cost;
  };

  void prepare_factored(Batch& batch) const;
  void index_strip(const StripMatrix& H, Index strip);
  void find_output_factors(const double* x, ConstSpan output_weights);
  void apply_output_factors(StripMatrix& H, Index strip) const;

  const Layout& layout_;
  GramPlan plan_;
  std::vector<Panel> panels_;
  double cost_ = 0;
  Buffer<std::uint32_t> places_;  // of H's entries among the sums
  Vector factors_;                // between the units of the last two layers
  std::vector<Index> factor_unit_;
  Index factored_units_ = 0;
};

}  // namespace marquardt
