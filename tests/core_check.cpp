// The core against scalar loops, with no Python: for processors that only an emulator provides.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "base/random.hpp"
#include "kernels/dispatch.hpp"
#include "optimize/objective.hpp"
#include "training/network_sums.hpp"

namespace marquardt {
namespace {

struct Case {
  std::vector<Index> sizes;
  std::vector<std::string> f;
  Index rows;
};

Vector draw(Index count, std::uint64_t seed) {
  const Random random(seed, Random::Use::weights, 0);
  Vector values(count);
  for (Index i = 0; i < count; ++i) values[i] = random.uniform(i) - 0.5;
  return values;
}

Table table(const Vector& values, Index rows) {
  constexpr Index item = sizeof(double);
  const Index columns = std::ssize(values) / rows;
  return {values.data(), 'f', item, rows, columns, columns * item, item};
}

double transfer(const std::string& f, double n) {
  if (f == "tansig") return std::tanh(n);
  if (f == "logsig") return 1 / (1 + std::exp(-n));
  if (f == "poslin") return std::max(n, 0.0);
  if (f == "satlins") return std::clamp(n, -1.0, 1.0);
  return f == "softmax" ? std::exp(n) : n;
}

// v = t − a for all rows.
Vector errors(const Case& shape, const Vector& x, const Vector& P, Vector v) {
  for (Index q = 0; q < shape.rows; ++q) {
    Vector a(P.begin() + q * shape.sizes[0], P.begin() + (q + 1) * shape.sizes[0]);
    const double* W = x.data();
    for (std::size_t m = 0; m < shape.f.size(); ++m) {
      const Index inputs = shape.sizes[m], units = shape.sizes[m + 1];
      Vector next(W + units * inputs, W + units * (inputs + 1));
      double total = 0;
      for (Index i = 0; i < units; ++i) {
        for (Index j = 0; j < inputs; ++j) next[i] += W[i * inputs + j] * a[j];
        total += next[i] = transfer(shape.f[m], next[i]);
      }
      for (double& value : next) value /= shape.f[m] == "softmax" ? total : 1;
      W += units * (inputs + 1);
      a = next;
    }
    for (Index k = 0; k < std::ssize(a); ++k) v[q * std::ssize(a) + k] -= a[k];
  }
  return v;
}

// The columns of J, by central differences.
std::vector<Vector> jacobian(const Case& shape, const Vector& x, const Vector& P, const Vector& T) {
  constexpr double h = 1e-6;
  std::vector<Vector> J;
  for (std::size_t i = 0; i < x.size(); ++i) {
    Vector above = x, below = x;
    above[i] += h;
    below[i] -= h;
    Vector& column = J.emplace_back(errors(shape, above, P, T));
    const Vector lower = errors(shape, below, P, T);
    for (std::size_t k = 0; k < column.size(); ++k) column[k] = (column[k] - lower[k]) / (2 * h);
  }
  return J;
}

double inner(const Vector& u, const Vector& v) {
  double sum = 0;
  for (std::size_t i = 0; i < u.size(); ++i) sum += u[i] * v[i];
  return sum;
}

bool agree(const char* name, const Vector& actual, const Vector& expected, double tolerance) {
  Vector difference = actual;
  for (std::size_t i = 0; i < actual.size(); ++i) difference[i] -= expected[i];
  const double error = std::sqrt(inner(difference, difference) / inner(expected, expected));
  std::printf("  %s %.0e%s", name, error, error <= tolerance ? "" : " WRONG");
  return error <= tolerance;
}

// Returns the number of wrong results.
int check(const Case& shape) {
  const Layout layout(shape.sizes, shape.f, std::vector<bool>(shape.f.size(), true));
  const Index n = layout.parameters();
  const Vector x = draw(n, 0), P = draw(shape.rows * layout.inputs(), 1),
               T = draw(shape.rows * layout.outputs(), 2), v = errors(shape, x, P, T);
  const std::vector<Vector> J = jacobian(shape, x, P, T);
  Vector H, g;
  for (const Vector& column : J) {
    g.push_back(inner(column, v));
    for (const Vector& other : J) H.push_back(inner(column, other));
  }

  int wrong = 0;
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    std::printf("%-8s %3td weights, %4td rows:", name.c_str(), n, shape.rows);
    const FlushDenormals flush;
    Team team(2, {});
    Rows rows;
    rows.P = table(P, shape.rows);
    rows.T = table(T, shape.rows);
    NetworkSums sums({&layout, rows, &loss_named("squared", layout), rows.census()}, team);
    Objective objective(sums, {}, team);
    Point point;
    objective.place(point, x);
    objective.evaluate(point);
    wrong += agree("F", {point.F}, {inner(v, v)}, 1e-13) ? 0 : 1;

    for (const bool single : {false, true}) {
      StripMatrix strips(n);
      Vector core_H(n * n), core_g(n);
      sums.normal_equations(x, {.single = single}, strips, core_g);
      strips.copy_symmetric(core_H.data());
      wrong += agree(single ? "float32 H" : "H", core_H, H, single ? 1e-5 : 1e-8) ? 0 : 1;
      wrong += agree("g", core_g, g, 1e-8) ? 0 : 1;
    }

    // −(H + I)Δx = g
    Vector dx(n), product(n);
    LocalModel& model = objective.linearize(point, {});
    if (model.factor(1)) model.step(dx);
    for (Index i = 0; i < n; ++i) {
      product[i] = -dx[i] - inner(Vector(H.begin() + i * n, H.begin() + (i + 1) * n), dx);
    }
    wrong += agree("step", product, g, 1e-7) ? 0 : 1;
    std::printf("\n");
  }
  return wrong;
}

}  // namespace
}  // namespace marquardt

int main() {
  const std::vector<marquardt::Case> cases{
      {{1, 1}, {"logsig"}, 1},
      {{2, 3, 1}, {"tansig", "purelin"}, 20001},
      {{7, 13, 1}, {"tansig", "purelin"}, 933},
      {{5, 9, 7}, {"logsig", "purelin"}, 131},
      {{3, 9, 5, 3}, {"poslin", "satlins", "softmax"}, 67},
      {{9, 17, 2}, {"tansig", "tansig"}, 29},
  };
  int wrong = 0;
  for (const marquardt::Case& shape : cases) wrong += marquardt::check(shape);
  return wrong == 0 ? 0 : 1;
}
