#include "training/wide_model.hpp"

#include <optional>

#include "base/machine.hpp"
#include "linalg/vectors.hpp"
#include "network/row_gram.hpp"

namespace marquardt {
namespace {

constexpr Index block_size = RowGram::block_size, s_slot = Batch::s_slot;

// Each error has a lane of its own, so a sample appears once per output. J is never formed: it is
// kept as the activations and Marquardt sensitivities of every error.
class WideModel : public LocalModel {
 public:
  WideModel(const Problem& problem, ConstSpan output_weights, Index errors, Team& team)
      : LocalModel(problem.layout->parameters(), errors, team),
        problem_(problem),
        layout_(*problem.layout),
        output_weights_(output_weights),
        sample_of_(errors),
        gram_(layout_, errors, problem.rows.noise == 0, team),
        groups_(errors, 2 * block_size, layout_.parameters()),
        partials_(groups_.count() * layout_.parameters()),
        workers_(team.size()),
        v_(errors),
        u_(errors),
        free_x_(layout_.parameters()) {
    for (Index h = 0; h < errors; ++h) sample_of_[h] = h / layout_.outputs();
    for (Index first = 0; first < errors; first += block_size) {
      blocks_.emplace_back(layout_, block_size, s_slot + 1);
      blocks_.back().begin(std::min(block_size, errors - first));
    }
  }

  // Δx = −Jᵀ(JJᵀ + δI)⁻¹(v − (λ/δ)Jx) − (λ/δ)x with δ = λ + μ. Unlike Woodbury's identity, this
  // does not divide by a tiny δ.
  void step(Span dx) override {
    u_ = v_;
    if (penalty_ == 0) return solve_for(dx);
    scale(-penalty_ / (penalty_ + mu_), x_, free_x_);
    drop_pinned(free_x_);
    add_J_times(free_x_.data());
    solve_for(dx);
    add(1, free_x_, dx);
  }

  bool acceleration(ConstSpan dx, Span correction) override {
    for_each_block(5, [&](const Pass& block, Index first, Worker& worker) {
      Batch& batch = forward(first, block.samples(), worker);
      batch.find_roots();
      pick(batch, batch.second_order(x_.data(), dx.data()), first, u_);
    });
    solve_for(correction);
    return true;
  }

 protected:
  void evaluate(Span half_gradient) override {
    const Index outputs = layout_.outputs();
    for_each_block(2, [&](const Pass& block, Index first, Worker& worker) {
      Batch& batch = forward(first, block.samples(), worker);
      batch.measure(worker.outputs.data());
      batch.find_roots();
      const Index ld = block.ld();
      double* v = batch.pass().slot(Batch::first_slot, layout_.depth());
      batch.residuals(v);
      pick(batch, v, first, v_);
      double* start = batch.pass().slot(s_slot, layout_.depth());
      std::fill_n(start, outputs * ld, 0.0);
      for (Index q = 0; q < block.samples(); ++q) start[(first + q) % outputs * ld + q] = 1;
      batch.unwhiten(start);
      batch.backward(x_.data(), s_slot);
      for (const Index slot : {Pass::activations, s_slot}) copy_slot(batch.pass(), block, slot);
    });
    J_transposed_times(v_, 1, half_gradient);
  }

  void complete_matrix() override { gram_.fill(matrix_, blocks_, pinned_); }

 private:
  struct Worker {
    std::optional<Batch> batch;
    std::vector<Index> indices;
    Vector outputs;
  };

  Index errors() const { return matrix_.size(); }

  Worker& prepared(int index) {
    Worker& worker = workers_[index];
    if (!worker.batch) {
      worker.batch.emplace(layout_, *problem_.loss, output_weights_, block_size, 0);
    }
    worker.outputs.resize(layout_.outputs());
    return worker;
  }

  template <class Body>
  void for_each_block(double passes, const Body& body) {
    const double work = passes * layout_.work() * block_size;
    team_.run(std::ssize(blocks_), work * static_cast<double>(blocks_.size()),
              [&](Index b, int worker) {
                body(blocks_[b], b * block_size, prepared(worker));
                team_.check(worker, work);
              });
  }

  Batch& forward(Index first, Index count, Worker& worker) const {
    Batch& batch = *worker.batch;  // NOLINT(bugprone-unchecked-optional-access): see prepared()
    problem_.rows.load({0, errors(), sample_of_.data()}, first, count, batch, worker.indices);
    batch.forward(x_.data());
    return batch;
  }

  void copy_slot(const Pass& from, const Pass& to, Index slot) const {
    for (int m = slot == Pass::activations ? 0 : 1; m <= layout_.depth(); ++m) {
      std::copy_n(from.slot(slot, m), layout_[m].units * from.ld(), to.slot(slot, m));
    }
  }

  // Of a block's values for all outputs, each lane's own.
  void pick(const Batch& batch, const double* values, Index first, Vector& out) const {
    for (Index q = 0; q < batch.pass().samples(); ++q) {
      out[first + q] = values[(first + q) % layout_.outputs() * batch.pass().ld() + q];
    }
  }

  // out = −Jᵀ(JJᵀ + δI)⁻¹u
  void solve_for(Span out) {
    factor_.solve(u_);
    J_transposed_times(u_, -1, out);
    drop_pinned(out);
  }

  // u += Jz, where (Jz)_h = Σ_m s̃^m·(Z^m ã^{m−1}).
  void add_J_times(const double* z) {
    for_each_block(1, [&](const Pass& pass, Index first, Worker& worker) {
      Pass& scratch = worker.batch->pass();
      scratch.begin(pass.samples());
      for (int m = 1; m <= layout_.depth(); ++m) {
        double* change = scratch.slot(s_slot, m);
        const double* s = pass.slot(s_slot, m);
        pass.weigh(z, m, pass.a(m - 1), change, Store::assign);
        for (Index i = 0; i < layout_[m].units * pass.ld(); i += pass.ld()) {
          for (Index q = 0; q < pass.samples(); ++q) u_[first + q] += s[i + q] * change[i + q];
        }
      }
    });
  }

  // out = factor·Jᵀu: the gradient's sum, with each lane's sensitivities scaled by its u.
  void J_transposed_times(const Vector& u, double factor, Span out) {
    const Index n = layout_.parameters(), blocks = std::ssize(blocks_), groups = groups_.count();
    team_.run(groups, static_cast<double>(n * errors()), [&](Index group, int worker) {
      const Index begin = blocks * group / groups;
      for (Index b = begin; b < blocks * (group + 1) / groups; ++b) {
        add_gradient(blocks_[b], &u[b * block_size], prepared(worker).batch->pass(),
                     &partials_[group * n], b == begin ? Store::assign : Store::add);
        team_.check(worker, static_cast<double>(n * block_size));
      }
    });
    groups_.add_up(partials_.data(), n, factor, out, team_);
  }

  // g ← Σ_q u_q s^m (ã^{m−1})ᵀ. The narrower factor takes u, and the wider is read in place.
  void add_gradient(const Pass& block, const double* u, Pass& scratch, double* g,
                    Store store) const {
    constexpr Index cached_units = 24;  // whose sensitivities stay in the first-level cache
    const Index ld = block.ld(), samples = block.samples();
    scratch.begin(samples);
    const auto weighted = [&](Index slot, int m) {
      const double* from = block.slot(slot, m);
      double* to = scratch.slot(slot, m);
      for (Index i = 0; i < layout_[m].units * ld; i += ld) {
        for (Index q = 0; q < samples; ++q) to[i + q] = from[i + q] * u[q];
      }
      return to;
    };
    for (int m = 1; m <= layout_.depth(); ++m) {
      const Layer& layer = layout_[m];
      const bool narrows = layer.units < layer.inputs;
      const double* s = block.slot(s_slot, m);
      const double* left = narrows ? weighted(s_slot, m) : s;
      const double* right = narrows ? block.a(m - 1) : weighted(Pass::activations, m - 1);
      for (Index i = 0; i < layer.units; i += cached_units) {
        const Index units = std::min(cached_units, layer.units - i);
        if (layer.has_bias) {
          sum_outer_products(u, 1, s + i * ld, units, samples, ld, g + layer.b + i, store);
        }
        sum_outer_products(left + i * ld, units, right, layer.inputs, samples, ld,
                           g + layer.parameter(i, 0), store);
      }
    }
  }

  const Problem& problem_;
  const Layout& layout_;
  ConstSpan output_weights_;
  std::vector<Index> sample_of_;
  std::vector<Pass> blocks_;
  RowGram gram_;
  Groups groups_;
  Buffer<double> partials_;
  std::vector<Worker> workers_;
  Vector v_, u_, free_x_;
};

}  // namespace

std::unique_ptr<LocalModel> make_wide_model(const Problem& problem, ConstSpan output_weights,
                                            Team& team) {
  const Index errors = problem.rows.count() * problem.layout->outputs();
  const Index scratch_lanes = std::min(errors, team.size() * block_size);
  require_memory(2 * StripMatrix::bytes(errors) + RowGram::bytes(*problem.layout, errors) +
                     Pass::bytes(*problem.layout, errors, s_slot + 1) +
                     Pass::bytes(*problem.layout, scratch_lanes, Batch::first_free_slot),
                 "JJᵀ with its Cholesky factor", LocalModel::advice);
  return std::make_unique<WideModel>(problem, output_weights, errors, team);
}

}  // namespace marquardt
