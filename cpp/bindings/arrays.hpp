// NumPy arrays as the core's views, and back. Sizes are checked here so that no call can overrun.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <optional>

#include "bindings/bindings.hpp"
#include "network/layout.hpp"
#include "training/table.hpp"

namespace marquardt {

using Array = py::array_t<double, py::array::c_style>;

// The contents of a contiguous float64 array of that size.
double* values_of(py::handle array, Index size);
inline Span span_of(py::handle array, Index size) {
  return {values_of(array, size), static_cast<std::size_t>(size)};
}

// A 2-D array that delivers `columns` columns.
Table table_of(const py::array& array, Index columns, const Encoder* encoder = nullptr);

// The rows of a user's argument, if it is a float64 array that needs no conversion or explanation.
// A 1-D array is one row, or one column where one is expected.
std::optional<Table> plain_table(py::handle object, Index columns,
                                 const Encoder* encoder = nullptr);

// An uninitialised array, or MemoryError.
py::array new_array(std::initializer_list<Index> shape, const char* subject = "The result",
                    const char* advice = "Pass fewer rows at a time.");
inline double* values_of(py::array& array) { return static_cast<double*>(array.mutable_data()); }

// A 1-D array, or rows of `columns` values.
py::array copy_of(ConstSpan values, std::optional<Index> columns = {});

// An array for each layer from `first` on: (samples, units), or its transpose.
struct LayerArrays {
  LayerArrays(const Layout& layout, int first, Index samples, bool transposed = false);

  py::list arrays;
  std::vector<double*> data;  // by layer
};

}  // namespace marquardt
