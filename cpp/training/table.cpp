#include "training/table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "base/buffer.hpp"
#include "kernels/kernels.hpp"

namespace marquardt {
namespace {

// With fewer rows or columns, moving them one by one beats a vector transpose.
constexpr Index worth_transposing = 3;
constexpr Index word = sizeof(double);

// IEEE binary16, for which C++20 has no type.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double sign = bits >> 15 != 0 ? -1 : 1;
    if (exponent == 31) return sign * (fraction == 0 ? INFINITY : NAN);
    const double unit = 0x1p-25 * (1 << std::max(exponent, 1));
    return sign * unit * (exponent > 0 ? 1024 + fraction : fraction);
  }
};

template <class T, bool ByteSwapped>
double number_at(const std::byte* place) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), place, sizeof bytes);
  if constexpr (ByteSwapped) std::ranges::reverse(bytes);
  return static_cast<double>(std::bit_cast<T>(bytes));
}

}  // namespace

Table::Table(const void* data, char kind, Index item_size, Index rows, Index columns,
             Index row_stride, Index column_stride, const Encoder* encoder, bool byte_swapped)
    : data_(static_cast<const std::byte*>(data)),
      rows_(rows),
      columns_(columns),
      row_stride_(row_stride),
      column_stride_(column_stride),
      encoder_(encoder) {
  const auto accept = [&]<class T>(char its_kind, T /*example*/) {
    if (kind != its_kind || std::cmp_not_equal(item_size, sizeof(T))) return;
    read_ = byte_swapped ? &Table::read_as<T, true> : &Table::read_as<T>;
  };
  accept('f', double{});
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % word == 0 && row_stride % word == 0;
  if (read_ != nullptr && !byte_swapped && aligned && column_stride == word &&
      columns >= worth_transposing && (encoder == nullptr || encoder->one_to_one)) {
    read_ = &Table::read_contiguous;
  }
  accept('f', float{});
  accept('f', Half{});
  accept('b', std::uint8_t{});
  accept('i', std::int8_t{});
  accept('i', std::int16_t{});
  accept('i', std::int32_t{});
  accept('i', std::int64_t{});
  accept('u', std::uint8_t{});
  accept('u', std::uint16_t{});
  accept('u', std::uint32_t{});
  accept('u', std::uint64_t{});
  if (read_ == nullptr) throw std::invalid_argument("unsupported array type");
  if (encoder != nullptr && encoder->columns() != columns) {
    throw std::invalid_argument("the encoder does not fit the array");
  }
}

template <class T, bool ByteSwapped>
void Table::read_as(RowSet set, double* out, Index ld) const {
  constexpr Index size = sizeof(T);
  const Index row_stride = row_stride_;
  if (ld == 1 && encoder_ != nullptr) {  // one row: a loop per column would cost more than its work
    const std::byte* row = data_ + set[0] * row_stride;
    for (const Feature& feature : encoder_->features) {
      const double cell = number_at<T, ByteSwapped>(row + feature.column * column_stride_);
      *out = feature.transform ? cell : (cell - feature.center) * feature.gain + cell * 0.0;
      if (feature.transform) feature.encode(out, 1);
      ++out;
    }
    return;
  }
  for (Index j = 0, end = columns(); j < end; ++j, out += ld) {
    const std::byte* column = data_ + source_column(j) * column_stride_;
    const auto convert = [&](const auto& offset_of) {
      for (Index q = 0; q < set.count; ++q) {
        out[q] = number_at<T, ByteSwapped>(column + offset_of(q));
      }
    };
    if (set.indices == nullptr && row_stride == size) {  // a constant stride is vectorised
      convert([&](Index q) { return (set.first + q) * size; });
    } else {
      convert([&](Index q) { return set[q] * row_stride; });
    }
    if (encoder_ != nullptr) encoder_->features[j].encode(out, set.count);
    std::fill(out + set.count, out + ld, 0.0);
  }
}

void Table::read_contiguous(RowSet set, double* out, Index ld) const {
  const auto* rows = reinterpret_cast<const double*>(data_);
  const Index stride = row_stride_ / word;
  if (ld == 1 && encoder_ == nullptr) {
    std::copy_n(rows + set[0] * stride, columns_, out);
    return;
  }
  if (set.count < worth_transposing) return read_as<double>(set, out, ld);
  if (set.indices == nullptr) rows += set.first * stride;
  kernels().transpose(rows, stride, set.indices, set.count, columns_, out, ld);
  if (encoder_ == nullptr && set.count == ld) return;
  for (Index j = 0; j < columns_; ++j, out += ld) {
    if (encoder_ != nullptr) encoder_->features[j].encode(out, set.count);
    std::fill(out + set.count, out + ld, 0.0);
  }
}

void Table::copy_rows(double* out) const {
  const Index block = std::min<Index>(round_up(rows_, widest_lanes), 64), width = columns();
  const Buffer<double> values(round_up(width, widest_lanes) * block);
  for (Index first = 0; first < rows_; first += block) {
    const Index count = std::min(block, rows_ - first);
    read({.first = first, .count = count}, values.data(), block);
    write_rows(values.data(), block, width, count, out + first * width, width);
  }
}

void write_rows(const double* block, Index ld, Index units, Index samples, double* out,
                Index ld_out) {
  if (units >= worth_transposing && samples >= worth_transposing) {
    return kernels().transpose(block, ld, nullptr, units, samples, out, ld_out);
  }
  for (Index j = 0; j < units; ++j) {
    for (Index q = 0; q < samples; ++q) out[q * ld_out + j] = block[j * ld + q];
  }
}

}  // namespace marquardt
