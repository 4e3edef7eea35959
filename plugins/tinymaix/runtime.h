#pragma once

// TinyMaix's stock runtime with its plain C kernels, faults included, on the bytes of a `.tmdl` file. It includes none
// of the printer's headers, so that a mistake there cannot cancel itself.

#include <cstdint>
#include <string>
#include <vector>

namespace tflpipe::tinymaix {

/// Everything throws ModelError for a file that the runtime would refuse, or on which it would leave its memory.
class Runtime {
 public:
  /// What the file does not say.
  struct Build {
    bool big_endian = false;
    bool fast_scale = false;
  };
  /// As they are stored: in an int8 file, whole numbers.
  using Numbers = std::vector<float>;

  Runtime(std::string file, Build build);

  /// What `tm_preprocess` makes of real values, once the app has brought them into range.
  Numbers preprocess(Numbers reals) const;
  /// Gives the result of each layer, and then the real values of the output.
  std::vector<Numbers> run(Numbers input) const;

 private:
  class MainBuffer;
  /// Where and how a layer reads or writes.
  struct Matrix {
    std::int64_t offset;
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t channels;
    float scale;
    float zero_point;

    std::int64_t count() const { return rows * columns * channels; }
    float real(float stored) const { return (stored - zero_point) * scale; }
  };
  struct Weights {
    Numbers scales;
    Numbers values;
    std::vector<double> bias;
  };

  std::uint32_t field(std::int64_t position, int bytes) const;
  Matrix matrix(std::int64_t offset, std::int64_t dims_at, std::int64_t encoding_at) const;
  Numbers elements(std::int64_t position, std::int64_t count) const;
  /// The runtime's plain C cast to its element type.
  float narrowed(float value) const;
  /// `layer` is the position of its head, and `fields` that of its three offsets.
  Weights weights(std::int64_t layer, std::int64_t fields, std::int64_t units, std::int64_t depth) const;

  Numbers run_layer(std::int64_t layer, MainBuffer& buffer) const;
  Numbers convolve(std::int64_t layer, const Matrix& in, const Numbers& x, const Matrix& out) const;
  float postprocess(double sum, float weight_scale, std::uint32_t activation, const Matrix& in,
                    const Matrix& out) const;
  Numbers dense(std::int64_t layer, const Matrix& in, const Numbers& x, const Matrix& out) const;
  Numbers mean(const Matrix& in, const Numbers& x, const Matrix& out) const;
  Numbers softmax(const Matrix& in, Numbers x, const Matrix& out) const;

  std::string file_;
  Build build_;
  std::uint32_t type_;
  int element_bytes_;
};

}  // namespace tflpipe::tinymaix
