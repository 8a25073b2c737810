// Recurrent networks: their free runs as a problem for the loop, and tracking their state.
#include "bindings/arrays.hpp"
#include "bindings/session.hpp"
#include "optimize/objective.hpp"
#include "training/free_run_sums.hpp"
#include "training/tracker.hpp"

namespace marquardt {
namespace {

void require_shape(const py::array& array, Index rows, Index columns) {
  if (array.ndim() != 2 || array.shape(0) != rows || array.shape(1) != columns) {
    throw py::value_error("an array does not fit the system");
  }
}

Vector flattened(const Array& array) { return {array.data(), array.data() + array.size()}; }

// Each row of `bounds` is a segment's first row and length.
std::shared_ptr<Segments> make_segments(const Array& u, const Array& y, const Array& weights,
                                        const py::array_t<Index, py::array::c_style>& bounds) {
  const Index rows = y.shape(0);
  require_shape(u, rows, u.shape(1));
  require_shape(y, rows, y.shape(1));
  require_shape(weights, rows, y.shape(1));
  require_shape(bounds, std::max<Index>(bounds.shape(0), 1), 2);
  std::vector<Segments::Bounds> list;
  for (Index s = 0; s < bounds.shape(0); ++s) {
    const Index first = bounds.at(s, 0), length = bounds.at(s, 1);
    if (first < 0 || length < 1 || length > rows - first) {
      throw py::value_error("a segment lies outside the rows");
    }
    list.push_back({.first = first, .length = length});
  }
  return std::make_shared<Segments>(u.data(), u.shape(1), y.data(), weights.data(), y.shape(1),
                                    std::move(list));
}

FreeRun make_free_run(const std::shared_ptr<Segments>& segments, Index hidden, const Array& K,
                      const Array& G, const Array& scales, double start_scale, const Array& noise,
                      double least_noise, Index stride) {
  FreeRun problem{.segments = segments,
                  .states = K.shape(0) - segments->outputs(),
                  .hidden = hidden,
                  .drives = G.shape(1),
                  .K = flattened(K),
                  .G = flattened(G),
                  .scales = flattened(scales),
                  .start_scale = start_scale,
                  .noise = flattened(noise),
                  .least_noise = least_noise,
                  .stride = stride};
  require_shape(K, problem.results(), problem.z());
  require_shape(G, problem.results(), problem.drives);
  if (problem.states < 0 || hidden < 0 || problem.drives < 1 || stride < 1 ||
      scales.size() != problem.weights() || noise.size() != segments->outputs()) {
    throw py::value_error("the sizes of a free run disagree");
  }
  return problem;
}

template <class Body>
void with_free_run(const FreeRun& problem, py::handle x, int threads, const Body& body) {
  const ConstSpan at = span_of(x, problem.parameters());
  Session session(threads);
  FreeRunSums sums(problem, session.team());
  body(sums, at, session.team());
}

py::array free_run_errors(const FreeRun& problem, py::handle x, int threads) {
  Vector errors(problem.segments->outputs());
  with_free_run(problem, x, threads,
                [&](Sums& sums, ConstSpan at, Team&) { sums.value(at, errors); });
  return copy_of(errors);
}

// ∇F, JᵀJ, Jᵀv, and Jᵀc along dx.
py::tuple free_run_derivatives(const FreeRun& problem, py::handle x, py::handle dx, int threads) {
  const Index n = problem.parameters();
  const ConstSpan direction = span_of(dx, n);
  py::array H = new_array({n, n});
  double* square = values_of(H);
  Vector errors(problem.segments->outputs()), gradient(n), g(n), bend(n);
  with_free_run(problem, x, threads, [&](Sums& sums, ConstSpan at, Team&) {
    StripMatrix strips(n);
    sums.gradient(at, errors, gradient);
    sums.normal_equations(at, {}, strips, g);
    strips.copy_symmetric(square);
    sums.second_order(at, direction, {}, bend);
  });
  return py::make_tuple(copy_of(gradient), H, copy_of(g), copy_of(bend));
}

// log det(I + H/λ) and tr H(H + λI)⁻¹ of the weights, or None if H cannot be factored.
py::object free_run_evidence(const FreeRun& problem, py::handle x, double penalty, int threads) {
  std::optional<std::pair<double, double>> found;
  with_free_run(problem, x, threads, [&](Sums& sums, ConstSpan at, Team& team) {
    Objective objective(sums, {.penalty = penalty, .frozen = {}}, team);
    Point point;
    objective.place(point, at);
    LocalModel& model = objective.linearize(point, {});
    if (model.factor(0)) found = {model.log_determinant(), model.effective_parameters()};
  });
  return py::cast(found);
}

void free_run_trajectory(const FreeRun& problem, py::handle x, Array states, int threads) {
  const Segments& segments = *problem.segments;
  Index rows = states.shape(0);
  for (Index s = 0; s < segments.count(); ++s) {
    rows = std::max(rows, segments[s].first + segments[s].length);
  }
  require_shape(states, rows, problem.states);
  double* out = states.mutable_data();
  with_free_run(problem, x, threads,
                [&](FreeRunSums& sums, ConstSpan at, Team&) { sums.trajectory(at, out); });
}

// The outputs, and the states if they are wanted.
py::tuple track_system(const Array& W, const Array& N, const Array& noise, const Array& starts,
                       const Array& spread, Index trial_rows, const Array& u, const Array& y,
                       Index ahead, bool with_states) {
  const Index n = starts.shape(1), m = u.shape(1), p = y.shape(1), h = W.shape(0),
              rows = u.shape(0);
  require_shape(W, h, n + m + 1);
  require_shape(N, n + p, n + m + 1 + h);
  require_shape(noise, n + p, n + p);
  require_shape(starts, std::max<Index>(starts.shape(0), 1), n);
  require_shape(spread, n, n);
  require_shape(u, rows, m);
  require_shape(y, std::min(y.shape(0), rows), p);
  if (ahead < 1 || ahead > rows + 1) throw py::value_error("ahead does not fit the rows");
  const TrackedSystem system{
      .recurrence =
          {.states = n, .inputs = m, .outputs = p, .hidden = h, .W = W.data(), .N = N.data()},
      .noise = noise.data(),
      .starts = starts.data(),
      .start_count = starts.shape(0),
      .spread = spread.data(),
      .trial_rows = trial_rows};
  const Signals signals{.u = u.data(), .y = y.data(), .rows = rows, .measured = y.shape(0)};
  py::array outputs = new_array({rows, p}), states = new_array({with_states ? rows : 0, n});
  double *out = values_of(outputs), *path = with_states ? values_of(states) : nullptr;
  {
    Session session(1);
    track(system, signals, ahead, out, path, session.team());
  }
  return py::make_tuple(outputs, states);
}

}  // namespace

void bind_dynamics(py::module_& module) {
  py::class_<Segments, std::shared_ptr<Segments>>(module, "Segments")
      .def(py::init(&make_segments))
      .def_property_readonly("weight", [](const Segments& all) { return copy_of(all.weight()); });

  py::class_<FreeRun>(module, "FreeRun")
      .def(py::init(&make_free_run))
      .def("errors", free_run_errors)
      .def("derivatives", free_run_derivatives)
      .def("evidence", free_run_evidence)
      .def("trajectory", free_run_trajectory);

  module.def("track", track_system);
}

}  // namespace marquardt
