// Finds the state of a recurrent network from measurements, and runs it on from there.
//
// It is an extended Kalman filter. A nonlinear system can explain a few measurements in several
// ways, so at first there is a filter for each of some starting states. The likeliest one speaks
// for all, and after `trial_rows` it alone goes on.
#pragma once

#include "base/team.hpp"
#include "kernels/kernels.hpp"

namespace marquardt {

struct TrackedSystem {
  Recurrence recurrence;
  const double* noise;   // the covariance of what disturbs [x⁺; y]
  const double* starts;  // a state in each row
  Index start_count;
  const double* spread;  // the covariance of x about a start
  Index trial_rows;
};

// u has `rows` rows, and y the first `measured` of them, with NaN for a gap.
struct Signals {
  const double* u;
  const double* y;
  Index rows, measured;
};

// Row t of `outputs` is predicted from the measurements up to row t − ahead, and row t of `states`,
// which may be null, from those before row t.
void track(const TrackedSystem& system, const Signals& signals, Index ahead, double* outputs,
           double* states, Team& team);

}  // namespace marquardt
