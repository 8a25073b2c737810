#include "training/free_run_sums.hpp"

#include <numeric>

#include "base/machine.hpp"
#include "linalg/vectors.hpp"
#include "training/segment_gram.hpp"

namespace marquardt {
namespace {

constexpr Index slot = widest_lanes;

double* zeroed(Buffer<double>& buffer, Index size) {
  std::fill_n(buffer.reserve(size), size, 0.0);
  return buffer.data();
}

double sum_of_lanes(const double* lanes) { return std::accumulate(lanes, lanes + slot, 0.0); }

}  // namespace

FreeRunSums::FreeRunSums(const FreeRun& problem, Team& team)
    : ArrowSums(problem.weights(), problem.segments->count(), problem.states,
                problem.segments->rows(), problem.segments->weight()),
      problem_(problem),
      segments_(*problem.segments),
      team_(team),
      groups_(segments_.count(), slot, problem.weights() * problem.weights() / 2 + 1),
      spaces_(groups_.count()) {
  const Index tape = segments_.longest() * (problem.width() + segments_.outputs()) * slot;
  require_memory(static_cast<double>(groups_.count() * tape) * sizeof(double), "The free runs",
                 "Use fewer states or hidden units.");
  for (Index k = 0; k < segments_.outputs(); ++k) output_weights()[k] = 1 / problem.noise[k];
}

void FreeRunSums::load_starts(ConstSpan x, Index first, double* lanes) const {
  const Index n = problem_.states;
  std::fill_n(lanes, n * slot, 0.0);
  for (Index s = first; s < std::min(first + slot, segments_.count()); ++s) {
    for (Index i = 0; i < n; ++i) {
      lanes[i * slot + s - first] = problem_.start_scale * x[problem_.weights() + s * n + i];
    }
  }
}

// Runs each batch, and calls body(runs, first segment, group, worker). `work` is that of a step.
template <class Body>
void FreeRunSums::for_each_batch(const Recurrence& r, ConstSpan x, bool taped, double work,
                                 const Body& body) {
  const Index kept = taped ? segments_.longest() : 1;
  team_.run(groups_.count(), work * static_cast<double>(rows()), [&](Index group, int worker) {
    Workspace& space = spaces_[group];
    double* squares = zeroed(space.squares, r.outputs * slot);
    double* scratch = space.work.reserve(2 * (problem_.width() + problem_.results()) * slot);
    double* state = space.x.reserve(r.states * slot);
    groups_.for_each_block(group, slot, [&](Index first, Index /*size*/, Store /*store*/) {
      Runs runs = segments_.batch(first);
      runs.tape = space.tape.reserve(kept * problem_.width() * slot);
      runs.v = space.v.reserve(kept * r.outputs * slot);
      load_starts(x, first, state);
      kernels().recurrence.run(r, runs, taped, state, squares, scratch);
      body(runs, first, group, worker);
      team_.check(worker, work * static_cast<double>(runs.steps * slot));
    });
  });
}

void FreeRunSums::add_up_errors(Span errors) const {
  std::ranges::fill(errors, 0.0);
  for (const Workspace& space : spaces_) {
    for (Index k = 0; k < std::ssize(errors); ++k) {
      errors[k] += sum_of_lanes(&space.squares[k * slot]);
    }
  }
}

void FreeRunSums::value(ConstSpan x, Span errors) {
  const RecurrentWeights weights(problem_, x, true);
  for_each_batch(weights.recurrence(), x, false, 4.0 * static_cast<double>(problem_.weights()),
                 [](const Runs&, Index, Index, int) {});
  add_up_errors(errors);
  latest_errors_.assign(errors.begin(), errors.end());
}

// An epoch ends with the value at its new point. Weights that follow 1/MSE make the objective that
// of Σ log MSE, the likelihood when each output's noise is unknown.
bool FreeRunSums::begin_epoch(Index epoch) {
  // Until then, the errors are mostly those of poor starting states.
  constexpr Index first_epoch = 2;
  constexpr double worth_a_pass = 0.1;
  if (problem_.least_noise == 0 || epoch < first_epoch || latest_errors_.empty()) return false;
  bool changed = false;
  for (Index k = 0; k < segments_.outputs(); ++k) {
    if (counts()[k] == 0) continue;
    const double noise = latest_errors_[k] / counts()[k] + problem_.least_noise;
    if (std::abs(noise * output_weights()[k] - 1) < worth_a_pass) continue;
    output_weights()[k] = 1 / noise;
    changed = true;
  }
  return changed;
}

// Jᵀv by the backward recurrence; with a direction dx, Jᵀc.
void FreeRunSums::pull(ConstSpan x, ConstSpan dx, Span out) {
  const RecurrentWeights weights(problem_, x, true), change(problem_, dx.empty() ? x : dx, false);
  const Recurrence& r = weights.recurrence();
  const Index n = r.states, in_W = r.hidden * problem_.z(), width = problem_.width();
  const Index size = in_W + problem_.results() * width;
  for (Workspace& space : spaces_) zeroed(space.pulled, size * slot);
  const auto pull_batch = [&](const Runs& runs, Index first, Index group, int /*worker*/) {
    const Workspace& space = spaces_[group];
    if (!dx.empty()) {
      load_starts(dx, first, space.x.data());
      kernels().recurrence.bend(r, change.recurrence(), runs, space.x.data(), space.work.data());
    }
    kernels().recurrence.pull_back(r, runs, output_weights().data(), space.pulled.data(),
                                   &space.pulled[in_W * slot], space.x.data(), space.work.data());
    for (Index i = 0; i < runs.segments * n; ++i) {
      out[problem_.weights() + first * n + i] =
          problem_.start_scale * space.x[i % n * slot + i / n];
    }
  };
  for_each_batch(r, x, true, 16.0 * static_cast<double>(size), pull_batch);

  Vector total(size);
  for (const Workspace& space : spaces_) {
    for (Index i = 0; i < size; ++i) total[i] += sum_of_lanes(&space.pulled[i * slot]);
  }
  std::copy_n(total.begin(), in_W, out.begin());
  kernels().f64.product({.rows = problem_.drives,
                         .columns = width,
                         .depth = problem_.results(),
                         .A = problem_.G.data(),
                         .a_row = 1,
                         .a_depth = problem_.drives,
                         .B = &total[in_W],
                         .ldb = width,
                         .C = &out[in_W],
                         .ldc = width});
  for (Index i = 0; i < problem_.weights(); ++i) out[i] *= problem_.scales[i];
}

void FreeRunSums::gradient(ConstSpan x, Span errors, Span gradient) {
  pull(x, {}, gradient);
  scale(2, gradient, gradient);
  add_up_errors(errors);
}

bool FreeRunSums::second_order(ConstSpan x, ConstSpan dx, Fidelity /*fidelity*/, Span out) {
  pull(x, dx, out);
  return true;
}

void FreeRunSums::arrow_equations(ConstSpan x, StripMatrix& A, Border& border, Span g) {
  const RecurrentWeights weights(problem_, x, true);
  const Index shared = problem_.weights(), n = problem_.states;
  const Index stored = StripMatrix::offset(A.strips());
  while (std::ssize(grams_) + 1 < groups_.count()) grams_.emplace_back(shared);
  std::vector<SegmentGram> sums;
  sums.reserve(groups_.count());
  for (Index group = 0; group < groups_.count(); ++group) {
    StripMatrix& gram = group == 0 ? A : grams_[group - 1];
    std::fill_n(gram.strip(0), stored, 0.0);
    sums.emplace_back(problem_, weights.recurrence(), output_weights(), border, gram);
  }
  std::ranges::fill(border.values, 0.0);
  const auto add_batch = [&](const Runs& runs, Index first, Index group, int worker) {
    for (Index s = first; s < first + runs.segments; ++s) {
      sums[group].add(runs, s, g.subspan(shared + s * n, n), team_, worker);
    }
  };
  for_each_batch(weights.recurrence(), x, true, static_cast<double>(shared * shared) / 2,
                 add_batch);

  std::fill_n(g.begin(), shared, 0.0);
  for (const SegmentGram& sum : sums) add(1, sum.gradient(), g.first(shared));
  const Span total(A.strip(0), stored);
  for (const StripMatrix& gram : grams_) add(1, {gram.strip(0), total.size()}, total);
  scale_equations(A, border, g);
}

void FreeRunSums::scale_equations(StripMatrix& A, Border& border, Span g) const {
  const Vector& scales = problem_.scales;
  const Index shared = problem_.weights();
  const double start = problem_.start_scale;
  for (Index strip = 0; strip < A.strips(); ++strip) {
    const Index first = strip * strip_columns, end = std::min(first + strip_columns, shared);
    for (Index i = 0; i < end; ++i) {
      double* row = A.strip(strip) + i * strip_columns;
      for (Index j = first; j < end; ++j) row[j - first] *= scales[i] * scales[j];
    }
  }
  for (Index i = 0; i < border.groups * border.size; ++i) {
    double* row = &border.values[i * border.ld()];
    for (Index j = 0; j < shared; ++j) row[j] *= start * scales[j];
    for (Index j = border.diagonal(); j < border.ld(); ++j) row[j] *= start * start;
  }
  for (Index i = 0; i < parameters(); ++i) g[i] *= i < shared ? scales[i] : start;
}

void FreeRunSums::trajectory(ConstSpan x, double* states) {
  const RecurrentWeights weights(problem_, x, true);
  const Index n = problem_.states;
  const auto copy_batch = [&](const Runs& runs, Index first, Index /*group*/, int /*worker*/) {
    for (Index lane = 0; lane < runs.segments; ++lane) {
      const auto [row, length] = segments_[first + lane];
      for (Index t = 0; t < length; ++t) {
        const double* a = runs.tape + t * problem_.width() * slot + lane;
        for (Index i = 0; i < n; ++i) states[(row + t) * n + i] = a[i * slot];
      }
    }
  };
  for_each_batch(weights.recurrence(), x, true, 4.0 * static_cast<double>(problem_.weights()),
                 copy_batch);
}

}  // namespace marquardt
