#include "network/gram.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "base/machine.hpp"

namespace marquardt {
namespace {

constexpr Index most_panel_lanes = 240, panel_step = 48, rows_at_a_time = 8;

template <class T>
const TileKernels<T>& tile_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return kernels().f32;
  } else {
    return kernels().f64;
  }
}

// Some pairs of the list, from X: the rows of the pass, in T.
template <class T>
PairTable<T> table_of(const PairList& list, Index first, Index count, const T* X, Index ld,
                      const Pass& pass) {
  return {.X = X,
          .ld = ld,
          .samples = pass.samples(),
          .pairs = &list.pairs[first],
          .count = count,
          .channels = list.channels,
          .channel_rows = pass.layout().rows()};
}

}  // namespace

Gram::Gram(const Layout& layout, const Loss& loss, bool shared_weights)
    : layout_(layout), plan_(layout, shared_weights && loss.has_sample_roots()) {
  if (!std::in_range<std::uint32_t>(plan_.sums())) {  // about 90,000 weights
    throw TooLarge("JᵀJ has over 2³² distinct entries, which is the limit. Use LBFGS() or SCG().");
  }
  for (const GramBlock& block : plan_.blocks()) {
    const Index total = block.wide.size();
    const Index step = round_up(divide_up(total, divide_up(total, most_panel_lanes)), panel_step);
    for (Index first = 0; first < total; first += step) {
      const Index lanes = std::min(step, total - first);
      // A panel of a triangle is a rectangle above a smaller triangle.
      const Index slope = block.shape.rows_per_lane;
      const Index rows = slope > 0 ? (first + lanes) * slope : block.tall.size();
      const double cost =
          ProductShape{rows - lanes * slope / 2, lanes, block.tall.channels, block.wide.channels}
              .cost();
      panels_.push_back({&block, first, lanes, rows, cost_, cost});
      cost_ += cost;
    }
  }
  if (!plan_.factored()) return;
  const int M = layout.depth();
  const Index hidden = M > 1 ? layout[M - 1].units : 0;
  factored_units_ = hidden + layout.outputs();
  const Index start = layout[std::max(M - 1, 1)].W;
  factor_unit_.resize(layout.parameters() - start);
  for (int m = std::max(M - 1, 1); m <= M; ++m) {
    for (Index i = 0; i < layout[m].units; ++i) {
      for (Index j = 0; j < layout[m].columns(); ++j) {
        factor_unit_[layout[m].parameter(i, j) - start] = m == M ? hidden + i : i;
      }
    }
  }
}

void Gram::prepare(Batch& batch, const double* x, Team& team, int worker) const {
  constexpr Index pairs_at_a_time = 256;
  const Pass& pass = batch.pass();
  if (plan_.channels() > 0) batch.find_roots();
  for (Index c = 0; c < plan_.channels(); ++c) {
    batch.marquardt_sensitivities(x, c, GramPlan::channel_slot + c);
    team.check(worker, layout_.work() * static_cast<double>(pass.ld()));
  }
  if (plan_.factored()) prepare_factored(batch);
  for (const GramBlock& block : plan_.blocks()) {
    for (Index first = 0; first < block.inner.size(); first += pairs_at_a_time) {
      const Index count = std::min(pairs_at_a_time, block.inner.size() - first);
      kernels().f64.pair_rows(table_of(block.inner, first, count, pass.row(0), pass.ld(), pass),
                              pass.row(block.inner_row + first), pass.ld());
      team.check(worker, static_cast<double>(count * block.inner.channels * pass.ld()));
    }
  }
}

// The loss's ρ for the output layer, and ρ·ḟ for the layer below it.
void Gram::prepare_factored(Batch& batch) const {
  Pass& pass = batch.pass();
  const int M = layout_.depth();
  double* root = pass.slot(GramPlan::factored_slot, M);
  batch.find_sample_roots(root);
  if (M == 1) return;
  for (Index i = 0; i < layout_[M - 1].units; ++i) {
    std::copy_n(root, pass.ld(), pass.slot(GramPlan::factored_slot, M - 1) + i * pass.ld());
  }
  pass.chain(GramPlan::factored_slot, M - 1);
}

// The wide table of a panel is packed once. The tall one is made eight rows at a time, just before
// the tiles that use them.
template <class T>
// NOLINTNEXTLINE(readability-non-const-parameter): the tiles write to `sums`
void Gram::accumulate(const Pass& pass, Slice slice, double* sums, Store store, Scratch& scratch,
                      Team& team, int worker) const {
  const TileKernels<T>& tile = tile_kernels<T>();
  const Index samples = pass.samples(), strip = 3 * tile.lanes;
  const Index ld = round_up(pass.ld(), tile.lanes);
  const Index room = (rows_at_a_time + most_panel_lanes) * ld;
  const T* X = nullptr;
  T* tall = nullptr;
  if constexpr (std::is_same_v<T, float>) {
    const Index rows = Pass::row_of(layout_, Batch::first_free_slot + plan_.free_slots(), 0);
    float* narrowed = scratch.narrowed.reserve(rows * ld);
    for (const Index row : plan_.rows_read())
      kernels().narrow(pass.row(row), narrowed + row * ld, pass.ld());
    X = narrowed;
    tall = scratch.floats.reserve(room);
  } else {
    X = pass.row(0);
    tall = scratch.doubles.reserve(room);
  }
  T* wide = tall + rows_at_a_time * ld;
  const auto table = [&](const PairList& list, Index first, Index count) {
    return table_of(list, first, count, X, ld, pass);
  };

  for (const Panel& panel : panels_) {
    const auto boundary = [&](Index index) {
      if (index == slice.count) return panel.rows;
      const double cost = cost_ * static_cast<double>(index) / static_cast<double>(slice.count);
      const double share = std::clamp((cost - panel.cost_before) / panel.cost, 0.0, 1.0);
      const auto row = static_cast<Index>(share * static_cast<double>(panel.rows));
      return std::min(round_up(row, rows_at_a_time), panel.rows);
    };
    const Index begin = boundary(slice.index), end = boundary(slice.index + 1);
    if (begin == end) continue;

    const GramBlock& block = *panel.block;
    for (Index lane = 0; lane < panel.lanes; lane += strip) {
      const Index count = std::min(strip, panel.lanes - lane);
      tile.pair_columns(table(block.wide, panel.first_lane + lane, count), wide + lane * ld, strip);
    }
    const double work_per_row =
        panel.cost * static_cast<double>(samples) / static_cast<double>(panel.rows);
    for (Index row = begin; row < end; row += rows_at_a_time) {
      const Index rows = std::min(rows_at_a_time, end - row);
      tile.pair_rows(table(block.tall, row, rows), tall, ld);
      const Index slope = block.shape.rows_per_lane;
      const Index needed = slope > 0 ? std::max<Index>(row / slope - panel.first_lane, 0) : 0;
      Index skipped = needed % strip / tile.lanes * tile.lanes;
      for (Index lane = needed - needed % strip; lane < panel.lanes; lane += strip, skipped = 0) {
        const Index column = panel.first_lane + lane + skipped;
        tile.product(
            {.rows = rows,
             .columns = round_up(std::min(strip, panel.lanes - lane), tile.lanes) - skipped,
             .depth = samples,
             .A = tall,
             .a_row = ld,
             .a_depth = 1,
             .B = wide + lane * ld + skipped,
             .ldb = strip,
             .C = sums + block.offset + row * block.ld + column,
             .ldc = block.ld,
             .store = store});
      }
      team.check(worker, work_per_row * static_cast<double>(rows));
    }
  }
}

template void Gram::accumulate<double>(const Pass&, Slice, double*, Store, Scratch&, Team&,
                                       int) const;
template void Gram::accumulate<float>(const Pass&, Slice, double*, Store, Scratch&, Team&,
                                      int) const;

void Gram::index_strip(const StripMatrix& H, Index strip) {
  std::uint32_t* place = &places_[StripMatrix::offset(strip)];
  std::fill_n(place, H.height(strip) * strip_columns, plan_.sums() - 1);
  const Index first = strip * strip_columns, end = std::min(first + strip_columns, H.size());
  for (Index row = 0; row < end; ++row, place += strip_columns) {
    const Index column = std::max(row, first);
    plan_.locate(row, column, end, place + column - first);
  }
}

// With B = diag(output weights), the factors are [W^M I]ᵀ B [W^M I]. H needs no block below the
// diagonal.
void Gram::find_output_factors(const double* x, ConstSpan output_weights) {
  const Index size = factored_units_, hidden = size - layout_.outputs();
  factors_.assign(size * size, 0.0);
  for (Index k = 0; k < layout_.outputs(); ++k) {
    const double* w = x + layout_.last().W + k * hidden;
    for (Index i = 0; i < hidden; ++i) {
      double* row = &factors_[i * size];
      row[hidden + k] = output_weights[k] * w[i];
      kernels().combine(row[hidden + k], w, 1, row, row, hidden);
    }
    factors_[(hidden + k) * (size + 1)] = output_weights[k];
  }
}

void Gram::apply_output_factors(StripMatrix& H, Index strip) const {
  const Index start = H.size() - std::ssize(factor_unit_);
  const Index first = strip * strip_columns, end = std::min(first + strip_columns, H.size());
  for (Index row = start; row < end; ++row) {
    const double* factors = &factors_[factor_unit_[row - start] * factored_units_];
    double* entries = H.strip(strip) + row * strip_columns;
    for (Index column = std::max(row, first); column < end; ++column) {
      entries[column - first] *= factors[factor_unit_[column - start]];
    }
  }
}

void Gram::assemble(const double* sums, const double* x, ConstSpan output_weights, StripMatrix& H,
                    Team& team) {
  constexpr double work_per_entry = 16;
  const bool indexed = places_.size() > 0;
  const Index entries = StripMatrix::offset(H.strips());
  places_.reserve(entries);
  if (plan_.factored()) find_output_factors(x, output_weights);
  team.run(H.strips(), work_per_entry * static_cast<double>(entries), [&](Index task, int worker) {
    const Index strip = H.strips() - 1 - task;  // the tallest first
    if (!indexed) index_strip(H, strip);
    const std::uint32_t* place = &places_[StripMatrix::offset(strip)];
    double* out = H.strip(strip);
    const Index count = H.height(strip) * strip_columns;
    for (Index panel = 0; panel < H.width(strip); panel += panel_rows) {
      const Index end = (strip * strip_columns + panel + panel_rows) * strip_columns;
      for (Index row = panel; row < end; row += strip_columns) {
        for (Index e = row; e < row + panel_rows; ++e) out[e] = sums[place[e]];
      }
    }
    if (plan_.factored()) apply_output_factors(H, strip);
    team.check(worker, work_per_entry * static_cast<double>(count));
  });
}

}  // namespace marquardt
