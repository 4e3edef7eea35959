#include "header.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "support/ctext.h"

namespace tflpipe::tinymaix {
namespace {

void require(Limit& limit, std::int64_t size, const TmdlLayer& layer) {
  if (size <= limit.needed) return;
  limit.needed = size;
  limit.origin = layer.origin;
}

// A limit that the stock runtime meets is checked too where it is known, since small boards lower it.
std::string check(const Limit& limit) {
  if (limit.needed == 0) return "";
  return fmt::format(
      "#if {1}defined({0}) {2} {0} < {3}\n"
      "#error \"This model needs {0} >= {3}: set it in tm_port.h, and include tinymaix.h first\"\n"
      "#endif\n",
      limit.macro, limit.must_be_raised() ? "!" : "", limit.must_be_raised() ? "||" : "&&", limit.needed);
}

// The two builds round in different ways, and the biases make up for one of them.
std::string check_scaling(const Format& format) {
  if (!format.is_int8()) return "";
  return fmt::format(
      "#if defined(TM_FASTSCALE) && {}TM_FASTSCALE\n"
      "#error \"This model is for the other setting of TM_FASTSCALE: export it with --set fast_scale={}\"\n"
      "#endif\n",
      format.fast_scale ? "!" : "", !format.fast_scale);
}

}  // namespace

std::vector<Limit> runtime_limits(const Network& network) {
  Limit taps{.macro = "TM_MAX_KSIZE", .stock = 25};
  Limit patch{.macro = "TM_MAX_KCSIZE", .stock = 2304};
  Limit channels{.macro = "TM_MAX_CSIZE", .stock = 1000};
  for (const TmdlLayer& layer : network.layers) {
    if (!layer.is_convolution()) continue;
    const bool depthwise = layer.kind == LayerKind::Depthwise;
    require(taps, layer.taps(), layer);
    if (layer.taps() > 1) require(patch, layer.taps() * (depthwise ? layer.output : layer.input).dims.channels, layer);
    // Float builds use this limit only in TM_OPT1's 3x3 depthwise kernel.
    if (network.format.is_int8() || (depthwise && layer.taps() == 9))
      require(channels, layer.output.dims.channels, layer);
  }
  return {taps, patch, channels};
}

bool needs_input_in_buffer(const Network& network) {
  return std::ranges::any_of(network.layers, [&](const TmdlLayer& layer) {
    const bool follows_pointer = &layer == &network.layers.front();
    return (!follows_pointer && layer.input.value == 0) || (layer.kind == LayerKind::Add && layer.addend.value == 0);
  });
}

std::string c_header(const Network& network, const Tmdl& file, std::string_view stem) {
  std::string checks = check_scaling(network.format);
  for (const Limit& limit : runtime_limits(network)) checks += check(limit);
  return fmt::format(
      R"(/* The TinyMaix model {name}, written by tflpipe. Build the runtime with TM_MDL_TYPE {type}.{advice} */
#ifndef TMDL_{guard}_H
#define TMDL_{guard}_H

#include <stdint.h>

{checks}
#define MDL_BUF_LEN ({buffer})
#define LBUF_LEN ({layer_buffer})

/* The runtime reads this through pointers to structures. */
__attribute__((aligned(8))) const uint8_t mdl_data[{size}] = {{
{rows}}};

#endif
)",
      fmt::arg("name", ctext::literal(stem)), fmt::arg("type", static_cast<int>(network.format.type)),
      fmt::arg("advice", needs_input_in_buffer(network) ? "\n   Write the input where tm_load points it." : ""),
      fmt::arg("guard", ctext::identifier(stem)), fmt::arg("checks", checks), fmt::arg("buffer", network.buffer_bytes),
      fmt::arg("layer_buffer", file.layer_buffer_bytes), fmt::arg("size", file.bytes.size()),
      fmt::arg("rows", ctext::byte_rows(std::as_bytes(std::span(file.bytes)))));
}

}  // namespace tflpipe::tinymaix
