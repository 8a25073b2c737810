#include "network/gram_plan.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace marquardt {
namespace {

using Form = GramBlock::Form;

RowPair row_pair(Index left, Index right) {
  return {static_cast<std::int32_t>(left), static_cast<std::int32_t>(right)};
}

// A symmetric table holds each pair once.
Index pair_index(Index left, Index right, Index right_count, bool symmetric) {
  if (!symmetric) return left * right_count + right;
  const Index high = std::max(left, right);
  return high * (high + 1) / 2 + std::min(left, right);
}

Index pair_count(Index left_count, Index right_count, bool symmetric) {
  return pair_index(left_count - 1, right_count - 1, right_count, symmetric) + 1;
}

using RowList = std::vector<Index>;

std::vector<RowPair> all_pairs(const RowList& left, const RowList& right, bool symmetric) {
  std::vector<RowPair> pairs;
  pairs.reserve(pair_count(std::ssize(left), std::ssize(right), symmetric));
  for (Index i = 0; i < std::ssize(left); ++i) {
    for (Index k = 0; k < (symmetric ? i + 1 : std::ssize(right)); ++k) {
      pairs.push_back(row_pair(left[i], right[k]));
    }
  }
  return pairs;
}

RowList consecutive(Index first, Index count) {
  RowList rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = first + i;
  return rows;
}

Index triangle_index(int l, int m) { return Index{m} * (m - 1) / 2 + l - 1; }

}  // namespace

double ProductShape::cost() const {
  constexpr Index tall_pair_cost = 4, wide_pair_cost = 2, transpose_cost = 3, least_rows = 3;
  const Index width = kernels().f64.lanes, padded = round_up(lanes, width);
  const Index lanes_per_row = rows_per_lane > 0 ? (padded + width) / 2 : padded;
  // With fewer rows, a tile waits for its own sums.
  const Index tile_rows = rows % 8 == 0 ? rows : rows / 8 * 8 + std::max(rows % 8, least_rows);
  return static_cast<double>(tile_rows) * static_cast<double>(lanes_per_row) +
         static_cast<double>(rows * (tall_pair_cost + wide_pair_cost * (tall_channels - 1)) +
                             padded * (wide_pair_cost * wide_channels + transpose_cost));
}

Index input_row(const Layout& layout, int m, Index j) {
  return j < layout[m].inputs ? Pass::row_of(layout, Pass::activations, m - 1) + j : Pass::ones_row;
}

void append_jacobian_pairs(const Layout& layout, int m, Index units, Index slot,
                           std::vector<RowPair>& pairs) {
  const Index s = Pass::row_of(layout, slot, m);
  for (Index i = 0; i < units; ++i) {
    for (Index j = 0; j < layout[m].inputs; ++j) {
      pairs.push_back(row_pair(s + i, input_row(layout, m, j)));
    }
  }
  for (Index i = 0; layout[m].has_bias && i < units; ++i) {
    pairs.push_back(row_pair(s + i, Pass::ones_row));
  }
}

GramPlan::GramPlan(const Layout& layout, bool has_sample_roots)
    : layout_(layout),
      factored_(has_sample_roots && layout.outputs() > 1 && layout.last().is("purelin")),
      channels_(factored_ && layout.depth() <= 2 ? 0 : layout.outputs()),
      first_with_one_channel_(layout.outputs() == 1 ? 1
                              : factored_           ? std::max(layout.depth() - 1, 1)
                                                    : layout.depth() + 1),
      parameters_(layout.parameters()),
      block_of_layers_(triangle_index(1, layout.depth() + 1)),
      rows_read_{Pass::ones_row} {
  const auto read = [&](Index slot, int m) {
    const Index first = Pass::row_of(layout, slot, m);
    for (Index i = 0; i < layout[m].units; ++i) rows_read_.push_back(first + i);
  };
  for (int m = 1; m <= layout.depth(); ++m) {
    read(Pass::activations, m - 1);
    for (Index c = 0; c < channels_; ++c) read(channel_slot + c, m);
    if (factored_ && has_one_channel(m)) read(factored_slot, m);
    list_parameters(m);
    for (int l = 1; l <= m && !has_one_channel(l); ++l) add(cheapest({l, l}, {m, m}));
  }
  split_layers_with_one_channel();
}

void GramPlan::list_parameters(int m) {
  const Layer& layer = layout_[m];
  const bool shares_columns = factored_ && m == layout_.depth();
  for (std::int32_t i = 0; i < layer.units; ++i) {
    for (std::int32_t j = 0; j < layer.columns(); ++j) {
      const Index column = shares_columns ? layer.W + j : layer.parameter(i, j);
      parameters_[layer.parameter(i, j)] = {m, i, j, static_cast<std::int32_t>(column)};
    }
  }
}

// The distinct sensitivities of layer m in a block whose left layer is `left`.
Index GramPlan::units(int m, int left) const {
  return m == layout_.depth() && has_one_channel(left) ? 1 : layout_[m].units;
}

Index GramPlan::channels_of_pairs(int l, int m) const {
  return has_one_channel(l) || is_diagonal(m) ? 1 : layout_.outputs();
}

Index GramPlan::columns_of_J(Layers layers) const {
  const Layer& last = layout_[layers.last];
  return last.W + units(layers.last, layers.first) * last.columns() - layout_[layers.first].W;
}

ProductShape GramPlan::shape_of(const GramBlock& block) const {
  const bool diagonal = block.left == block.right;
  const int l = block.left.first, m = block.right.first;
  ProductShape shape;
  if (block.form == Form::columns) {
    shape = {.rows = columns_of_J(block.left),
             .lanes = columns_of_J(block.right),
             .rows_per_lane = diagonal ? 1 : 0};
  } else {
    shape = {.rows = pair_count(units(l, l), units(m, l), diagonal),
             .lanes = pair_count(layout_[l].columns(), layout_[m].columns(), diagonal),
             .tall_channels = channels_of_pairs(l, m)};
  }
  if (block.swapped) {
    std::swap(shape.rows, shape.lanes);
    std::swap(shape.tall_channels, shape.wide_channels);
  }
  if (block.form != Form::triples) return shape;
  const Index singles = block.swapped ? units(l, l) : layout_[l].columns();
  return {.rows = shape.rows * singles, .lanes = singles, .rows_per_lane = shape.rows};
}

GramBlock GramPlan::cheapest(Layers left, Layers right) const {
  const bool one_channel = has_one_channel(left.first), diagonal = left == right;
  const bool two_layers = left.first == left.last && right.first == right.last;
  GramBlock best{Form::columns, false, left, right};
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Form form, bool swapped, bool possible) {
    if (!possible) return;
    GramBlock block{form, swapped, left, right};
    block.shape = shape_of(block);
    if (block.shape.cost() >= least) return;
    least = block.shape.cost();
    best = std::move(block);
  };
  for (const bool swapped : {false, true}) {
    consider(Form::pairs, swapped, two_layers);
    consider(Form::columns, swapped, one_channel);
    consider(Form::triples, swapped, two_layers && diagonal && (one_channel || !swapped));
  }
  return best;
}

// Each run of layers takes one block with itself, and one with all later layers. Small layers gain
// by sharing a run, and large ones by the symmetry within a layer: this finds the cheapest split.
void GramPlan::split_layers_with_one_channel() {
  const int M = layout_.depth();
  std::vector<double> least(M + 2);
  std::vector<int> end_of_run(M + 2);
  for (int first = M; has_one_channel(first); --first) {
    for (int last = first; last <= M; ++last) {
      double cost = cheapest({first, last}, {first, last}).shape.cost() + least[last + 1];
      if (last < M) cost += cheapest({first, last}, {last + 1, M}).shape.cost();
      if (last > first && cost >= least[first]) continue;
      least[first] = cost;
      end_of_run[first] = last;
    }
  }
  for (int first = first_with_one_channel_; first <= M; first = end_of_run[first] + 1) {
    const Layers run{first, end_of_run[first]};
    add(cheapest(run, run));
    if (run.last < M) add(cheapest(run, {run.last + 1, M}));
  }
}

void GramPlan::add(GramBlock block) {
  fill_tables(block);
  block.offset = sums_;
  block.ld = round_up(block.shape.lanes, kernels().f32.lanes);
  sums_ += block.shape.rows * block.ld;
  for (int m = block.right.first; m <= block.right.last; ++m) {
    for (int l = block.left.first; l <= std::min(block.left.last, m); ++l) {
      block_of_layers_[triangle_index(l, m)] = static_cast<std::int32_t>(blocks_.size());
    }
  }
  blocks_.push_back(std::move(block));
}

void GramPlan::fill_tables(GramBlock& block) {
  const int l = block.left.first, m = block.right.first;
  const Index slot = factored_ && has_one_channel(l) ? factored_slot : channel_slot;
  const auto columns = [&](Layers layers) {
    PairList list;
    list.pairs.reserve(columns_of_J(layers));
    for (int k = layers.first; k <= layers.last; ++k) {
      append_jacobian_pairs(layout_, k, units(k, l), slot, list.pairs);
    }
    return list;
  };
  const auto s = [&](int k) { return consecutive(Pass::row_of(layout_, slot, k), units(k, l)); };
  const auto a = [&](int k) {
    RowList rows = consecutive(input_row(layout_, k, 0), layout_[k].columns());
    rows.back() = input_row(layout_, k, layout_[k].columns() - 1);
    return rows;
  };
  const auto s_pairs = [&] {
    PairList list{all_pairs(s(l), s(m), l == m), channels_of_pairs(l, m)};
    if (has_one_channel(l) || !is_diagonal(m)) return list;
    for (RowPair& pair : list.pairs) {
      const Index to_own_channel = (pair.right - Pass::row_of(layout_, slot, m)) * layout_.rows();
      pair = row_pair(pair.left + to_own_channel, pair.right + to_own_channel);
    }
    return list;
  };
  const auto a_pairs = [&] { return PairList{all_pairs(a(l), a(m), l == m)}; };

  if (block.form != Form::triples) {
    block.tall = block.form == Form::pairs ? s_pairs() : columns(block.left);
    block.wide = block.form == Form::pairs ? a_pairs() : columns(block.right);
    if (block.swapped) std::swap(block.tall, block.wide);
    return;
  }
  block.inner = block.swapped ? a_pairs() : s_pairs();
  block.inner_row = Pass::row_of(layout_, channel_slot + channels_, 0) + inner_rows_;
  inner_rows_ += block.inner.size();
  const RowList singles = block.swapped ? s(l) : a(l);
  const RowList inner = consecutive(block.inner_row, block.inner.size());
  block.tall.pairs = all_pairs(singles, inner, false);
  block.wide.pairs = all_pairs(singles, {Pass::ones_row}, false);
  rows_read_.insert(rows_read_.end(), inner.begin(), inner.end());
}

void GramPlan::locate(Index row, Index first, Index end, std::uint32_t* places) const {
  const Parameter r = parameters_[row];
  while (first < end) {
    const int m = parameters_[first].layer;
    const Layer& layer = layout_[m];
    const GramBlock& block = blocks_[block_of_layers_[triangle_index(r.layer, m)]];
    const Index stop = std::min(end, layer.W + layer.units * layer.columns());
    const Index offset = block.offset, ld = block.ld, inputs = layer.columns();
    const Index count = units(m, r.layer), i = std::min<Index>(r.i, units(r.layer, r.layer) - 1);
    const bool diagonal = block.left == block.right, swapped = block.swapped;
    const auto fill = [&](const auto& row_and_lane) {
      for (; first < stop; ++first) {
        const Parameter c = parameters_[first];
        const auto [tall, wide] = row_and_lane(c, std::min<Index>(c.i, count - 1));
        *places++ = static_cast<std::uint32_t>(offset + tall * ld + wide);
      }
    };
    const auto ordered = [](Index one, Index other, bool reversed) {
      return reversed ? std::pair(other, one) : std::pair(one, other);
    };
    if (block.form == Form::columns) {
      const Index left = r.column - layout_[block.left.first].W;
      const Index start = layout_[block.right.first].W;
      fill([&](Parameter c, Index /*i2*/) {
        return ordered(left, c.column - start, diagonal ? c.column < r.column : swapped);
      });
    } else if (block.form == Form::pairs) {
      fill([&](Parameter c, Index i2) {
        return ordered(pair_index(i, i2, count, diagonal), pair_index(r.j, c.j, inputs, diagonal),
                       swapped);
      });
    } else {
      fill([&](Parameter c, Index i2) {
        const Index inner = swapped ? pair_index(r.j, c.j, 0, true) : pair_index(i, i2, 0, true);
        const auto [low, high] = swapped ? ordered(i, i2, i2 < i) : ordered(r.j, c.j, c.j < r.j);
        return std::pair(low * block.shape.rows_per_lane + inner, high);
      });
    }
  }
}

}  // namespace marquardt
