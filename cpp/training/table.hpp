#pragma once

#include <cstddef>

#include "base/types.hpp"
#include "training/encoder.hpp"

namespace marquardt {

// Rows first … first + count − 1, or those that `indices` lists.
struct RowSet {
  Index first, count;
  const Index* indices = nullptr;

  Index operator[](Index q) const { return indices != nullptr ? indices[q] : first + q; }
};

// A view of the caller's two-dimensional array, of any numeric type and strides.
class Table {
 public:
  Table() = default;
  // `kind` and `item_size` are NumPy's. Strides are in bytes.
  Table(const void* data, char kind, Index item_size, Index rows, Index columns, Index row_stride,
        Index column_stride, const Encoder* encoder = nullptr, bool byte_swapped = false);

  Index rows() const { return rows_; }
  // How many columns read() delivers, and where its j-th comes from.
  Index columns() const { return encoder_ != nullptr ? encoder_->width() : columns_; }
  Index source_column(Index j) const {
    return encoder_ != nullptr ? encoder_->features[j].column : j;
  }

  // out[j·ld + q] = column j of the set's row q, encoded. The rest of each ld is zeroed.
  void read(RowSet set, double* out, Index ld) const { (this->*read_)(set, out, ld); }
  // out[q·columns() + j] = column j of row q, encoded.
  void copy_rows(double* out) const;

 private:
  template <class T, bool ByteSwapped = false>
  void read_as(RowSet set, double* out, Index ld) const;
  void read_contiguous(RowSet set, double* out, Index ld) const;

  const std::byte* data_ = nullptr;
  Index rows_ = 0, columns_ = 0, row_stride_ = 0, column_stride_ = 0;
  const Encoder* encoder_ = nullptr;
  void (Table::*read_)(RowSet, double*, Index) const = nullptr;
};

// The way back: out[q·ld_out + j] = block[j·ld + q].
void write_rows(const double* block, Index ld, Index units, Index samples, double* out,
                Index ld_out);

}  // namespace marquardt
