// A network with its rows: single evaluations of the sums.
#include "bindings/problem.hpp"

#include "base/machine.hpp"
#include "bindings/session.hpp"
#include "optimize/objective.hpp"
#include "training/quantities.hpp"

namespace marquardt {
namespace {

using Indices = py::array_t<Index, py::array::c_style>;

BoundProblem make_problem(const py::object& layout_object, const py::array& P, const py::array& T,
                          const std::optional<py::array>& weights,
                          const std::optional<Indices>& subset, const py::object& inputs,
                          const py::object& outputs, std::string_view loss_name) {
  const auto& layout = layout_object.cast<const Layout&>();
  const Loss& loss = loss_named(loss_name, layout);
  const auto encoder = [](const py::object& object) {
    return object.is_none() ? nullptr : object.cast<const Encoder*>();
  };
  Rows rows;
  rows.P = table_of(P, layout.inputs(), encoder(inputs));
  rows.T = table_of(T, layout.outputs(), encoder(outputs));
  if (weights) rows.weights = table_of(*weights, weights->shape(1) == 1 ? 1 : layout.outputs());
  if (subset) rows.subset = {subset->data(), static_cast<std::size_t>(subset->size())};
  const Index count = rows.P.rows();
  if (count == 0 || rows.T.rows() != count || (weights && rows.weights.rows() != count) ||
      (subset && rows.subset.empty()) ||
      !std::ranges::all_of(rows.subset, [&](Index row) { return row >= 0 && row < count; })) {
    throw py::value_error("the rows of a problem disagree");
  }
  Census census = rows.census();
  rows.may_idle = std::ranges::max(census.present) < static_cast<double>(rows.count());
  return {{&layout, rows, &loss, std::move(census)},
          py::make_tuple(layout_object, P, T, weights, subset, inputs, outputs)};
}

// How one call is to be computed.
struct Request {
  int threads = 0;
  Vector output_weights;  // empty for ones
  Fidelity fidelity;
  double noise = 0;
  std::uint64_t seed = 0;
  Index epoch = 0;
};

template <class Body>
void with_sums(const BoundProblem& bound, py::handle x, const Request* request, bool may_be_brief,
               const Body& body) {
  static const Request plain;
  const Request& asked = request != nullptr ? *request : plain;
  Problem problem = bound.problem;
  problem.rows.noise = asked.noise;
  problem.rows.seed = asked.seed;
  problem.rows.epoch = asked.epoch;
  const ConstSpan weights = span_of(x, problem.layout->parameters());
  const bool brief = may_be_brief && Session::is_brief(problem.layout->work() *
                                                       static_cast<double>(problem.rows.count()));
  Session session(brief ? 1 : asked.threads, {}, brief);
  NetworkSums sums(std::move(problem), session.team());
  std::copy_n(asked.output_weights.begin(),
              std::min(asked.output_weights.size(), sums.counts().size()),
              sums.output_weights().begin());
  body(sums, weights, asked.fidelity, session.team());
}

Span whole(py::array& array) { return {values_of(array), static_cast<std::size_t>(array.size())}; }
Index parameters(const BoundProblem& bound) { return bound.problem.layout->parameters(); }

Vector errors(const BoundProblem& bound, py::handle x, const Request* request) {
  Vector errors(bound.problem.layout->outputs());
  with_sums(bound, x, request, true,
            [&](Sums& sums, ConstSpan at, Fidelity, Team&) { sums.value(at, errors); });
  return errors;
}

py::tuple gradient(const BoundProblem& bound, py::handle x, const Request* request) {
  Vector errors(bound.problem.layout->outputs());
  py::array g = new_array({parameters(bound)});
  const Span out = whole(g);
  with_sums(bound, x, request, true,
            [&](Sums& sums, ConstSpan at, Fidelity, Team&) { sums.gradient(at, errors, out); });
  return py::make_tuple(errors, g);
}

py::tuple normal_equations(const BoundProblem& bound, py::handle x, const Request* request) {
  const Index n = parameters(bound);
  require_memory(
      3 * StripMatrix::bytes(n) + NetworkSums::gram_bytes(n), "JᵀJ",
      "lm_step and train avoid it when there are more weights than errors; LBFGS() always does.");
  py::array H = new_array({n, n}), g = new_array({n});
  const Span square = whole(H), out = whole(g);
  with_sums(bound, x, request, false, [&](Sums& sums, ConstSpan at, Fidelity fidelity, Team&) {
    StripMatrix strips(n);
    sums.normal_equations(at, fidelity, strips, out);
    strips.copy_symmetric(square.data());
  });
  return py::make_tuple(H, g);
}

py::array second_order(const BoundProblem& bound, py::handle x, py::handle dx,
                       const Request* request) {
  py::array result = new_array({parameters(bound)});
  const Span out = whole(result), direction = span_of(dx, parameters(bound));
  with_sums(bound, x, request, false, [&](Sums& sums, ConstSpan at, Fidelity fidelity, Team&) {
    sums.second_order(at, direction, fidelity, out);
  });
  return result;
}

// None if the matrix cannot be factored.
py::object lm_step(const BoundProblem& bound, py::handle x, double mu) {
  py::array dx = new_array({parameters(bound)});
  const Span out = whole(dx);
  bool definite = false;
  with_sums(bound, x, nullptr, false, [&](Sums& sums, ConstSpan at, Fidelity fidelity, Team& team) {
    Objective objective(sums, {}, team);
    Point point;
    objective.place(point, at);
    LocalModel& model = objective.linearize(point, fidelity);
    definite = model.factor(mu);
    if (definite) model.step(out);
  });
  return definite ? py::object(dx) : py::none();
}

py::list sensitivity_layers(const BoundProblem& bound, py::handle x) {
  const double* weights = values_of(x, parameters(bound));
  const LayerArrays s(*bound.problem.layout, 1, bound.problem.rows.count());
  {
    Session session;
    sensitivities(bound.problem, weights, s.data, session.team());
  }
  return s.arrays;
}

}  // namespace

void bind_problem(py::module_& module) {
  using namespace py::literals;
  py::class_<Request>(module, "Request")
      .def(py::init([](int threads, Vector output_weights, bool single, double share, double noise,
                       std::uint64_t seed, Index epoch) {
             return Request{threads, std::move(output_weights), {single, share}, noise, seed,
                            epoch};
           }),
           "threads"_a = 0, "output_weights"_a = Vector(), "single"_a = false, "share"_a = 1.0,
           "noise"_a = 0.0, "seed"_a = 0, "epoch"_a = 0);

  py::class_<BoundProblem>(module, "Problem")
      .def(py::init(&make_problem))
      .def_property_readonly("weight",
                             [](const BoundProblem& bound) { return bound.problem.census.weight; })
      .def_property_readonly("present",
                             [](const BoundProblem& bound) { return bound.problem.census.present; })
      .def("errors", errors)
      .def("gradient", gradient)
      .def("normal_equations", normal_equations)
      .def("second_order", second_order)
      .def("lm_step", lm_step)
      .def("sensitivities", sensitivity_layers);
}

}  // namespace marquardt
