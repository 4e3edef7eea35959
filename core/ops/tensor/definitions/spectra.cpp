// The Fourier transform, and the parts of complex numbers.

#include <bit>
#include <complex>
#include <unsupported/Eigen/FFT>

#include "ops/conditions.h"
#include "ops/tensor/operands.h"

namespace tflpipe::tensor_ops {
namespace {

using Complex = std::complex<double>;

/// The rows and columns of the transform. The input is cut or padded with zeros to fit.
Shape transform_size(const Array& operand) {
  Shape size = Shape::of(integers(operand, 2, "the size of the transform"));
  if (!std::has_single_bit<std::uint64_t>(size.element_count())) reject("{} are not powers of two", to_string(size));
  return size;
}

Shape rfft_shape(const ShapeQuery& query) {
  const Shape size = transform_size(query.values[1]);
  return query.shapes[0].with(-2, size[0]).with(-1, (size[1] / 2) + 1);
}

void rfft(Op op, Inputs in, Outputs out) {
  if (in[0].dtype() != DType::Float32 || out[0].dtype() != DType::Complex64) no_kernel_for_types(op);
  const Shape& shape = in[0].shape();
  const Shape size = transform_size(in[1]);
  const std::int64_t rows = size[0];
  const std::int64_t bins = out[0].shape()[-1];
  const std::span<const float> x = in[0].view<float>();
  auto* result = reinterpret_cast<std::complex<float>*>(out[0].mutable_bytes().data());

  Eigen::FFT<double> fft;
  std::vector<Complex> line;
  std::vector<Complex> spectrum;
  const auto transform_line = [&] {
    if (line.size() == 1) spectrum = line;
    else fft.fwd(spectrum, line);
  };
  for (std::int64_t batch = 0; batch < volume(shape, 0, shape.rank() - 2); ++batch) {
    std::vector<Complex> columns(bins * rows);
    for (std::int64_t row = 0; row < std::min(rows, shape[-2]); ++row) {
      const auto samples = x.subspan(((batch * shape[-2]) + row) * shape[-1], shape[-1]);
      line.assign(samples.begin(), samples.end());
      line.resize(size[1]);
      transform_line();
      for (std::int64_t bin = 0; bin < bins; ++bin) columns[(bin * rows) + row] = spectrum[bin];
    }
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      line.assign(columns.begin() + (bin * rows), columns.begin() + ((bin + 1) * rows));
      transform_line();
      for (std::int64_t row = 0; row < rows; ++row) result[(((batch * rows) + row) * bins) + bin] = spectrum[row];
    }
  }
}

void complex_part(Op op, Inputs in, Outputs out) {
  if (in[0].dtype() != DType::Complex64 || out[0].dtype() != DType::Float32) no_kernel_for_types(op);
  const auto* z = reinterpret_cast<const std::complex<float>*>(in[0].bytes().data());
  const OpCode code = op.code();
  std::transform(z, z + in[0].size(), out[0].mutable_view<float>().begin(), [code](std::complex<float> value) {
    return code == OpCode::Real ? value.real() : code == OpCode::Imag ? value.imag() : std::abs(value);
  });
}

}  // namespace

void define_spectra(const DefineOp& define) {
  define(OpCode::Rfft2D, computed({2, {1}}, rfft_shape, rfft), LayoutSensitive, Data{{0}}, Version{1, "2.5.0"});
  for (const OpCode code : {OpCode::Real, OpCode::Imag, OpCode::ComplexAbs}) {
    define(code, computed({1}, same_shape, complex_part), Elementwise, Version{1, "2.5.0"});
  }
}

}  // namespace tflpipe::tensor_ops
