"""Networks that MATLAB's shallow-network toolbox saved.

`workspace` finds one in a file, `network` reads its layers and `processing` its scaling.
"""
