"""A dynamic model as one C99 header: the same filter and the same blend as in Python."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from marquardt._data.columns import Columns
from marquardt._description.dynamics import Dynamics
from marquardt._description.system import TRIAL_ROWS, System, longest_lag
from marquardt._formats.c.header import assembled, dialect_for, legend, network_functions
from marquardt._formats.c.predict import predict_functions
from marquardt._formats.c.recurrent import FILTER, INTERFACE, MANUAL, MEMBER, NARX_HOOKS
from marquardt._formats.c.text import Dialect, initializer
from marquardt._formats.lowering import decoding, encoding


def dynamics_header(model: Dynamics, name: str, dtype: DTypeLike) -> str:
    c = dialect_for(model, name, dtype)
    ensemble, inputs, outputs = model.ensemble, model.inputs, model.outputs
    members = ensemble.systems
    if not (members and inputs.width):
        raise ValueError("no input or no output of this model varies, so there is nothing to run")
    sizes = {
        "INPUTS": inputs.count,
        "OUTPUTS": outputs.count,
        "LAG": max(longest_lag(system.taps) for system in members),
        "MEMBERS": len(members),
        "STATES": max(system.states for system in members),
        "WIDTH": max(system.N.shape[1] for system in members),
        "encode_OUTPUTS": inputs.width,
        "VARYING": outputs.width,
        "decode_OUTPUTS": outputs.count,
    }
    blocks = ["enum {\n" + ",\n".join(f"  {name}_{k} = {v}" for k, v in sizes.items()) + "\n};\n"]
    blocks += predict_functions(encoding(inputs), inputs.count, Dialect(f"{name}_encode", c.single))
    blocks += predict_functions(
        decoding(outputs), outputs.width, Dialect(f"{name}_decode", c.single)
    )
    hooks = dict.fromkeys(NARX_HOOKS, "")
    if model.narx is not None:
        assert model.shares is not None
        blocks += network_functions(model.narx, Dialect(f"{name}_narx", c.single))
        shares = c.array("shares", model.shares)
        hooks = {place: c.source(code, shares=shares) for place, code in NARX_HOOKS.items()}
    blocks.append(c.source(FILTER, **hooks))
    blocks += [_member(k, system, c) for k, system in enumerate(members)]
    interface = c.source(
        INTERFACE,
        cases="".join(
            f"  if (k == {k}) return {name}_member{k}();\n" for k in range(1, len(members))
        ),
        scaling=_scaling(outputs, c),
        trial_rows=TRIAL_ROWS,
        **hooks,
    )
    manual, lookups = legend(model, "u", c)
    return assembled(c, c.source(MANUAL) + manual, [*blocks, interface, *lookups])


def _member(index: int, system: System, c: Dialect) -> str:
    # C has no empty arrays.
    parts = {name: getattr(system, name) for name in ("W", "N", "noise", "starts", "spread")}
    constants = "".join(c.array(name, part if part.size else 0) for name, part in parts.items())
    constants += initializer("long taps", map(str, np.ravel(system.taps)))
    counts = system.states, len(system.taps), len(system.W), len(system.starts)
    sizes = ", ".join(map(str, (*counts, longest_lag(system.taps))))
    return c.source(MEMBER, index=index, constants=constants, sizes=sizes)


def _scaling(outputs: Columns, c: Dialect) -> str:
    """What turns measurements into the members' outputs. One beyond the limits is wild."""
    kept, largest = outputs.kept, float(np.finfo(np.float32 if c.single else np.float64).max)
    low, high = np.clip(outputs.limits[:, kept], -largest, largest)
    parts = {"center": outputs.center[kept], "scale": outputs.scale[kept], "low": low, "high": high}
    constants = "".join(c.array(name, part) for name, part in parts.items())
    return initializer("long kept", map(str, kept)) + constants
