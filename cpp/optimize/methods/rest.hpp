#pragma once

namespace marquardt {

// Ends a run whose steps no longer move x. With momentum, one epoch at rest may be a turning point,
// so it takes two in a row.
struct RestStop {
  double rested = 0;  // 1 after an epoch at rest; a double, for Method::keep()

  // Notes an epoch, and returns true if the run should stop.
  bool stops_after(bool rests, bool may_turn) {
    if (rests && (!may_turn || rested != 0)) return true;
    rested = rests ? 1 : 0;
    return false;
  }
};

}  // namespace marquardt
