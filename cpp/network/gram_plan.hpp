// How JᵀJ is split into matrix products for one network. docs/architecture.md derives them.
#pragma once

#include <cstdint>
#include <vector>

#include "network/batch.hpp"

namespace marquardt {

// Rows of a Pass to multiply in pairs, and sum over `channels` slots.
struct PairList {
  std::vector<RowPair> pairs;
  Index channels = 1;

  Index size() const { return std::ssize(pairs); }
};

// The sizes of a product over samples of two tables of pair products.
struct ProductShape {
  Index rows = 0, lanes = 0;
  Index tall_channels = 1, wide_channels = 1;
  // If not 0, it is a triangle: row r needs only the lanes from r / rows_per_lane on.
  Index rows_per_lane = 0;

  // Multiply-adds per sample that take as long.
  double cost() const;
};

// A block of JᵀJ, with three ways to group the factors of its entries Σ_q s̃_i ã_j s̃_i′ ã_j′.
struct GramBlock {
  enum class Form : std::uint8_t {
    pairs,    // (s̃_i·s̃_i′) by (ã_j ã_j′), for two layers
    triples,  // (s̃_i·s̃_i′) ã_j by ã_j′, within a layer that has few units
    columns,  // (s̃_i ã_j) by (s̃_i′ ã_j′), for two ranges of layers with one channel
  };
  struct Layers {
    int first, last;
    bool operator==(const Layers&) const = default;
  };

  Form form;
  bool swapped;  // s̃ and ã change roles; for `columns`, the two ranges do
  Layers left, right;
  ProductShape shape{};
  PairList tall{}, wide{};  // `wide` goes along the lanes
  PairList inner{};         // the pairs within triples, which go to the Pass from `inner_row` on
  Index inner_row = 0, offset = 0, ld = 0;
};

class GramPlan {
 public:
  // `has_sample_roots`: Λ_q is a scalar times a fixed diagonal matrix.
  GramPlan(const Layout& layout, bool has_sample_roots);

  // A linear output layer then leaves the sum: the last two layers need one channel, not S^M.
  bool factored() const { return factored_; }

  // Slots of a Batch: Marquardt sensitivities by output, and the one channel of a factored plan.
  static constexpr Index channel_slot = Batch::first_free_slot, factored_slot = Batch::second_slot;
  Index channels() const { return channels_; }
  Index free_slots() const { return channels_ + divide_up(inner_rows_, layout_.rows()); }

  const std::vector<GramBlock>& blocks() const { return blocks_; }

  // The rows of a Pass that the tables read.
  const std::vector<Index>& rows_read() const { return rows_read_; }

  // The length of the sums. The last one is always 0.
  Index sums() const { return sums_ + 1; }

  // Where H[row][column] lies among the sums, for row ≤ first ≤ column < end.
  void locate(Index row, Index first, Index end, std::uint32_t* places) const;

 private:
  using Layers = GramBlock::Layers;
  // Entry (i, j) of a layer's [W b], and its column of J when that has one channel.
  struct Parameter {
    int layer;
    std::int32_t i, j, column;
  };

  bool has_one_channel(int m) const { return m >= first_with_one_channel_; }
  // Output k then feels only unit k of layer m, so a pair with that unit is 0 in other channels.
  bool is_diagonal(int m) const { return m == layout_.depth() && !layout_[m].is("softmax"); }
  Index channels_of_pairs(int l, int m) const;
  void list_parameters(int m);
  Index units(int m, int left) const;
  Index columns_of_J(Layers layers) const;
  GramBlock cheapest(Layers left, Layers right) const;
  ProductShape shape_of(const GramBlock& block) const;
  void split_layers_with_one_channel();
  void add(GramBlock block);
  void fill_tables(GramBlock& block);

  const Layout& layout_;
  bool factored_;
  Index channels_;
  int first_with_one_channel_;
  std::vector<Parameter> parameters_;
  std::vector<GramBlock> blocks_;
  std::vector<std::int32_t> block_of_layers_;
  std::vector<Index> rows_read_;
  Index inner_rows_ = 0, sums_ = 0;
};

// Row j of ã^{m−1}: an input of layer m, or the row of ones.
Index input_row(const Layout& layout, int m, Index j);

// The pairs whose products are the columns of J for layer m, in the order of x.
void append_jacobian_pairs(const Layout& layout, int m, Index units, Index slot,
                           std::vector<RowPair>& pairs);

}  // namespace marquardt
