#include "training/rows.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/random.hpp"

namespace marquardt {
namespace {

[[noreturn]] void reject(const Table& table, const char* name, bool allows_nan) {
  Vector values(table.columns());
  for (Index row = 0; row < table.rows(); ++row) {
    table.read({.first = row, .count = 1}, values.data(), 1);
    for (Index j = 0; j < table.columns(); ++j) {
      if (std::isfinite(values[j]) || (allows_nan && std::isnan(values[j]))) continue;
      throw std::invalid_argument(
          std::string(name) + " has " + (std::isnan(values[j]) ? "NaN" : "infinity") + " in row " +
          std::to_string(row) + ", column " + std::to_string(table.source_column(j)) +
          (allows_nan ? "; mark a missing target with NaN" : "; drop that row or fill it in"));
    }
  }
  throw std::invalid_argument(std::string(name) + " is not finite once noise is added");
}

RowSet resolve(const Rows& rows, const Selection& selection, Index first, Index count,
               std::vector<Index>& indices) {
  first += selection.first;
  if (selection.order == nullptr && !selection.sampled) {
    return {first, count, rows.subset.empty() ? nullptr : &rows.subset[first]};
  }
  indices.resize(count);
  if (selection.sampled) {
    const Random random(rows.seed, Random::Use::sample, rows.epoch);
    const auto start = [&](Index k) { return k * rows.count() / selection.count; };
    for (Index q = 0, k = first; q < count; ++q, ++k) {
      indices[q] = start(k) + random.below(start(k + 1) - start(k), k);
    }
  } else {
    std::copy_n(selection.order + first, count, indices.begin());
  }
  for (Index q = 0; q < count && !rows.subset.empty(); ++q) indices[q] = rows.subset[indices[q]];
  return {0, count, indices.data()};
}

// The sum and the number of the positive weights w where t is not NaN. Either may be null.
std::pair<double, double> tally(const double* t, const double* w, Index size) {
  if (t == nullptr && w == nullptr) return {size, size};
  double weight = 0, present = 0;
  for (Index q = 0; q < size; ++q) {
    if (t != nullptr && std::isnan(t[q])) continue;
    const double value = w != nullptr ? w[q] : 1;
    weight += value;
    present += value > 0 ? 1 : 0;
  }
  return {weight, present};
}

// A row that counts for nothing may hold a huge filler. Its products would overflow, and 0·∞ is
// NaN.
void clear_idle_rows(Batch& batch) {
  const Pass& pass = batch.pass();
  for (Index q = 0; q < pass.samples(); ++q) {
    Index c = 0;
    while (c < pass.layout().outputs() && batch.weight(c, q) == 0) ++c;
    if (c < pass.layout().outputs()) continue;
    for (Index j = 0; j < pass.layout().inputs(); ++j) pass.a(0)[j * pass.ld() + q] = 0;
  }
}

}  // namespace

void Rows::load(const Selection& selection, Index first, Index count, Batch& batch,
                std::vector<Index>& indices) const {
  const RowSet set = resolve(*this, selection, first, count, indices);
  Pass& pass = batch.pass();
  pass.begin(count);
  const Index ld = pass.ld(), inputs = P.columns();
  double* a = pass.a(0);
  P.read(set, a, ld);
  T.read(set, batch.targets(), ld);
  double* w = batch.weights(weights.columns());
  if (weights.columns() > 0) weights.read(set, w, ld);
  if (noise > 0) {
    const Random random(seed, Random::Use::noise, epoch);
    for (Index j = 0; j < inputs; ++j) {
      for (Index q = 0; q < count; ++q) a[j * ld + q] += noise * random.normal(set[q] * inputs + j);
    }
  }
  if (!checked || noise > 0) {
    const NonFinite found = kernels().find_non_finite(a, inputs * ld);
    if (found.nan || found.infinity) reject(P, "P", false);
  }
  if (may_idle) clear_idle_rows(batch);
}

Census Rows::census() const {
  const Index outputs = T.columns(), block = std::min<Index>(count(), 512);
  Census census{.weight = Vector(outputs),
                .present = Vector(outputs),
                .shared_weights = weights.columns() <= 1};
  const Buffer<double> t(outputs * block), w(weights.columns() * block);
  std::vector<Index> indices;
  for (Index first = 0; first < count(); first += block) {
    const Index size = std::min(block, count() - first);
    const RowSet set = resolve(*this, {0, count()}, first, size, indices);
    T.read(set, t.data(), size);
    const NonFinite found = kernels().find_non_finite(t.data(), outputs * size);
    if (found.infinity) reject(T, "T", true);
    if (found.nan) census.shared_weights = false;
    if (weights.columns() > 0) weights.read(set, w.data(), size);
    for (Index c = 0; c < outputs; ++c) {
      const double* own = weights.columns() > 1 ? &w[c * size] : w.data();
      const auto [weight, present] =
          tally(found.nan ? &t[c * size] : nullptr, weights.columns() > 0 ? own : nullptr, size);
      census.weight[c] += weight;
      census.present[c] += present;
    }
  }
  return census;
}

}  // namespace marquardt
