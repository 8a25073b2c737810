"""The equations in plain NumPy: slow, literal, and sharing nothing with the core.

Read them beside the textbook, or check a result against them. The tests hold the core to them.

>>> import marquardt as mq, numpy as np
>>> net = mq.Network([1, 2, 1], seed=0)
>>> np.allclose(jacobian(net, [0.0, 1.0]), net.jacobian([0.0, 1.0]))
True
"""

from marquardt.reference.associative import associate, hebb, instar, outstar
from marquardt.reference.default_methods import (
    BayesianEpoch,
    GeodesicEpoch,
    bayesian_lm,
    geodesic_lm,
)
from marquardt.reference.dynamics import free_run, kalman_filter, recurrent_step
from marquardt.reference.methods import (
    Problem,
    cgbp,
    golden_section,
    lbfgs,
    lmbp,
    locate_interval,
    mobp,
    rprop,
    scg,
    sdbp,
    vlbp,
)
from marquardt.reference.network import (
    TRANSFER,
    Weights,
    error,
    forward,
    gradient,
    jacobian,
    lm_step,
    marquardt_sensitivities,
    normal_equations,
    parameters,
    predict,
    second_order,
    sensitivities,
    with_parameters,
)

__all__ = [
    "TRANSFER",
    "BayesianEpoch",
    "GeodesicEpoch",
    "Problem",
    "Weights",
    "associate",
    "bayesian_lm",
    "cgbp",
    "error",
    "forward",
    "free_run",
    "geodesic_lm",
    "golden_section",
    "gradient",
    "hebb",
    "instar",
    "jacobian",
    "kalman_filter",
    "lbfgs",
    "lm_step",
    "lmbp",
    "locate_interval",
    "marquardt_sensitivities",
    "mobp",
    "normal_equations",
    "outstar",
    "parameters",
    "predict",
    "recurrent_step",
    "rprop",
    "scg",
    "sdbp",
    "second_order",
    "sensitivities",
    "vlbp",
    "with_parameters",
]
