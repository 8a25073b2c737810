#include "training/segment_gram.hpp"

#include <utility>

#include "linalg/vectors.hpp"

namespace marquardt {
namespace {

constexpr Index slot = widest_lanes;
constexpr Index block_rows = 64;
// x₀ shows mostly in a segment's first steps, so no stride skips these.
constexpr Index unskipped_steps = 32;

}  // namespace

SegmentGram::SegmentGram(const FreeRun& problem, const Recurrence& recurrence,
                         ConstSpan output_weights, Border& border, StripMatrix& gram)
    : problem_(problem),
      recurrence_(recurrence),
      output_weights_(output_weights),
      border_(border),
      gram_(gram),
      // An odd number of cache lines, so that the rows of J spread over the cache's sets.
      // A row's last vector spills, also where no x₀ follows.
      ldj_((std::max(border.ld(), border.diagonal() + slot) / slot | 1) * slot),
      g_(border.ld()) {
  const Index lanes = kernels().f64.lanes, n = problem.states, width = problem.width();
  const Index rows = problem.results(), ld = round_up(rows, slot);
  weight_vectors_ =
      problem.hidden * divide_up(problem.z(), lanes) + problem.drives * divide_up(width, lanes);
  size_of_S_ = round_up((weight_vectors_ + divide_up(n, lanes)) * n * lanes, slot);

  const Index units = problem.hidden + problem.drives + 1, size_of_a = round_up(width, slot);
  const Index size = (width + units + n) * ld + size_of_a + 2 * size_of_S_;
  double* next = storage_.reserve(size);
  std::fill_n(next, size, 0.0);
  const auto take = [&](Index count) { return std::exchange(next, next + count); };
  double* transposed = take(width * ld);
  sensitivity_ = {.drives = problem.drives,
                  .first_start = border.diagonal(),
                  .ld = ld,
                  .transposed = transposed,
                  .effects = take(units * ld),
                  .jacobian = take(n * ld),
                  .a = take(size_of_a),
                  .S = take(size_of_S_),
                  .spare = take(size_of_S_)};
  kernels().transpose(recurrence.N, width, nullptr, rows, width, transposed, ld);
  kernels().transpose(problem.G.data(), problem.drives, nullptr, rows, problem.drives,
                      sensitivity_.effects + problem.hidden * ld, ld);
  const Index size_of_J = (block_rows + recurrence.outputs) * ldj_;
  std::fill_n(J_.reserve(size_of_J), size_of_J, 0.0);
}

// ∂x₀/∂θ = [0 I]
void SegmentGram::restart() {
  const Index lanes = kernels().f64.lanes, n = problem_.states;
  std::fill_n(sensitivity_.S, size_of_S_, 0.0);
  for (Index i = 0; i < n; ++i) {
    sensitivity_.S[((weight_vectors_ + i / lanes) * n + i) * lanes + i % lanes] = 1;
  }
  std::fill(g_.begin() + border_.diagonal(), g_.end(), 0.0);
}

void SegmentGram::add(const Runs& runs, Index segment, Span start_gradient, Team& team,
                      int worker) {
  const Segments& segments = *problem_.segments;
  const Index lane = segment % slot, outputs = recurrence_.outputs,
              length = segments[segment].length;
  const double* roots = runs.data + (recurrence_.inputs + outputs) * slot + lane;
  restart();
  Index rows = 0;
  for (Index t = 0; t < length; ++t, roots += segments.step_size()) {
    double* J = &J_[rows * ldj_];
    kernels().recurrence.sense(recurrence_, sensitivity_,
                               runs.tape + t * problem_.width() * slot + lane, J, ldj_);
    // Steps are picked by the golden ratio, which keeps time with no period of the data.
    const Index stride = t < unskipped_steps ? 1 : problem_.stride;
    const double phase = static_cast<double>(segments[segment].first + t) * 0.6180339887498949;
    const bool picked = (phase - std::floor(phase)) * static_cast<double>(stride) < 1;
    for (Index k = 0; k < outputs; ++k) {
      const double root = roots[k * slot], weight = output_weights_[k];
      if (root == 0) continue;
      const ConstSpan row(J + k * ldj_, g_.size());
      marquardt::add(weight * root * runs.v[(t * outputs + k) * slot + lane], row, g_);
      if (!picked) continue;
      scale(root * std::sqrt(weight * static_cast<double>(stride)), row,
            {&J_[rows++ * ldj_], g_.size()});
    }
    if (rows < block_rows) continue;
    flush(segment, std::exchange(rows, 0));
    team.check(worker, static_cast<double>(block_rows * ldj_ * ldj_));
  }
  if (rows > 0) flush(segment, rows);
  std::copy_n(g_.begin() + border_.diagonal(), problem_.states, start_gradient.begin());
}

void SegmentGram::flush(Index segment, Index rows) {
  add_gram(J_.data(), rows, ldj_, Store::add, gram_);
  kernels().f64.product({.rows = problem_.states,
                         .columns = border_.ld(),
                         .depth = rows,
                         .A = J_.data() + border_.diagonal(),
                         .a_row = 1,
                         .a_depth = ldj_,
                         .B = J_.data(),
                         .ldb = ldj_,
                         .C = border_.rows(segment),
                         .ldc = border_.ld(),
                         .store = Store::add});
}

}  // namespace marquardt
