"""Readers that return a `Description`, and writers that take one.

`npz` is the model file, and `matlab` imports. For the exports, `lowering` turns a description into
a short list of operations, which `c` and `onnx` only print.
"""
