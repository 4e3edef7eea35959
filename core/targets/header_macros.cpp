#include "targets/header_macros.h"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "support/ctext.h"
#include "targets/placement/head.h"

namespace tflpipe::targets {
namespace {

/// Empty if C has none. A complex element is two floats.
std::string interface_type(DType dtype) {
  if (dtype == DType::Float32 || dtype == DType::Complex64) return "float";
  if (dtype == DType::Float64) return "double";
  if (dtype == DType::Bool) return "bool";
  return is_integer(dtype) && bit_width(dtype) >= 8 ? fmt::format("{}_t", to_string(dtype)) : "";
}

std::string macros_of(Tensor tensor, const std::string& name) {
  std::string text;
  const auto define = [&](std::string_view what, const auto& value) {
    text += fmt::format("#define {}_{} {}\n", boost::to_upper_copy(name), what, value);
  };

  define("NAME", ctext::literal(tensor.name()));
  define("RANK", tensor.shape().rank());
  if (tensor.shape().rank() > 0) define("SHAPE", fmt::format("{{{}}}", fmt::join(tensor.shape().sizes(), ", ")));
  define("ELEMENTS", tensor.shape().element_count());
  define("BYTES", placement::runtime_bytes(tensor));
  const Quantization& quantization = tensor.quantization();
  if (tensor.type().is_quantized() && !quantization.is_per_axis() && std::isfinite(quantization.scale())) {
    define("SCALE", fmt::format("{:.8e}f", quantization.scale()));
    define("ZERO_POINT", fmt::format("({})", quantization.zero_point()));
  }
  if (const std::string type = interface_type(tensor.dtype()); !type.empty())
    text += fmt::format("typedef {} {}_t;\n", type, name);
  return text;
}

}  // namespace

std::string tensor_macros(const std::vector<Tensor>& tensors, const std::string& name) {
  std::string text = fmt::format("#define {}_COUNT {}\n", boost::to_upper_copy(name), tensors.size());
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    text += "\n" + macros_of(tensors[index], fmt::format("{}_{}", name, index));
  }
  return text;
}

}  // namespace tflpipe::targets
