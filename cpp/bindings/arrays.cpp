#include "bindings/arrays.hpp"

#include <algorithm>
#include <bit>

#include "base/machine.hpp"

namespace marquardt {
namespace {

const py::detail::npy_api& numpy() { return py::detail::npy_api::get(); }

// NumPy's one descriptor of native float64. It lives as long as the process.
PyObject* float64() {
  static PyObject* const descriptor =
      numpy().PyArray_DescrFromType_(py::detail::npy_api::NPY_DOUBLE_);
  return descriptor;
}

}  // namespace

double* values_of(py::handle array, Index size) {
  const bool plain = numpy().PyArray_Check_(array.ptr()) &&
                     py::detail::array_proxy(array.ptr())->descr == float64() &&
                     py::detail::check_flags(array.ptr(), py::array::c_style);
  if (!(plain || Array::check_(array)) || py::reinterpret_borrow<py::array>(array).size() != size) {
    throw py::value_error("expected a contiguous float64 array of " + std::to_string(size) +
                          " values");
  }
  return reinterpret_cast<double*>(py::detail::array_proxy(array.ptr())->data);
}

Table table_of(const py::array& array, Index columns, const Encoder* encoder) {
  constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';
  if (array.ndim() != 2) throw py::value_error("expected a 2-D array");
  const Table table(array.data(), array.dtype().kind(), array.itemsize(), array.shape(0),
                    array.shape(1), array.strides(0), array.strides(1), encoder,
                    array.dtype().byteorder() == foreign_order);
  if (table.columns() != columns)
    throw py::value_error("expected " + std::to_string(columns) + " columns");
  return table;
}

std::optional<Table> plain_table(py::handle object, Index columns, const Encoder* encoder) {
  if (Py_TYPE(object.ptr()) != numpy().PyArray_Type_) return {};
  const auto* array = py::detail::array_proxy(object.ptr());
  if (array->descr != float64() || array->nd < 1 || array->nd > 2) return {};
  const bool is_column = array->nd == 1 && columns == 1, is_row = array->nd == 1 && !is_column;
  const Index rows = is_row ? 1 : array->dimensions[0];
  if (rows == 0 || (!is_column && array->dimensions[array->nd - 1] != columns)) return {};
  return Table(array->data, 'f', sizeof(double), rows, columns, array->strides[0],
               array->strides[array->nd - 1], encoder);
}

py::array new_array(std::initializer_list<Index> shape, const char* subject, const char* advice) {
  double bytes = sizeof(double);
  for (const Index extent : shape) bytes *= static_cast<double>(extent);
  require_memory(bytes, subject, advice);
  // pybind11's constructor would allocate two vectors first, which shows in one-row calls.
  Py_INCREF(float64());
  PyObject* array = numpy().PyArray_NewFromDescr_(numpy().PyArray_Type_, float64(),
                                                  static_cast<int>(shape.size()), shape.begin(),
                                                  nullptr, nullptr, 0, nullptr);
  if (array == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(array);
}

py::array copy_of(ConstSpan values, std::optional<Index> columns) {
  const Index size = std::ssize(values);
  py::array array = columns ? new_array({size / *columns, *columns}) : new_array({size});
  std::ranges::copy(values, values_of(array));
  return array;
}

LayerArrays::LayerArrays(const Layout& layout, int first, Index samples, bool transposed)
    : data(first) {
  require_memory(
      2.0 * sizeof(double) * static_cast<double>(samples) * static_cast<double>(layout.units()),
      "The values of every layer", "Pass fewer rows at a time.");
  for (int m = first; m <= layout.depth(); ++m) {
    py::array array =
        transposed ? new_array({layout[m].units, samples}) : new_array({samples, layout[m].units});
    data.push_back(values_of(array));
    arrays.append(array);
  }
}

}  // namespace marquardt
