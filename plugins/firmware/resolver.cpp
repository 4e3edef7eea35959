#include "resolver.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include "targets/placement/kernel_needs.h"

namespace tflpipe::firmware {
namespace {

struct Method {
  std::string_view kind;
  std::string_view name;
};

constexpr Method irregular_builtins[] = {
    {"BATCH_MATMUL", "AddBatchMatMul"},
    {"CUMSUM", "AddCumSum"},
    {"PADV2", "AddPadV2"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "AddUnidirectionalSequenceLSTM"},
};

constexpr Method customs[] = {
    {"CIRCULAR_BUFFER", "AddCircularBuffer"},
    {"SignalDelay", "AddDelay"},
    {"SignalEnergy", "AddEnergy"},
    {"SignalFftAutoScale", "AddFftAutoScale"},
    {"SignalFilterBank", "AddFilterBank"},
    {"SignalFilterBankLog", "AddFilterBankLog"},
    {"SignalFilterBankSpectralSubtraction", "AddFilterBankSpectralSubtraction"},
    {"SignalFilterBankSquareRoot", "AddFilterBankSquareRoot"},
    {"SignalFramer", "AddFramer"},
    {"SignalIrfft", "AddIrfft"},
    {"SignalOverlapAdd", "AddOverlapAdd"},
    {"SignalPCAN", "AddPCAN"},
    {"SignalRfft", "AddRfft"},
    {"SignalStacker", "AddStacker"},
    {"SignalWindow", "AddWindow"},
    {"TFLM_DECODE", "AddDecode"},
    {"TFLite_Detection_PostProcess", "AddDetectionPostprocess"},
    {"ethos-u", "AddEthosU"},
};

std::optional<std::string> look_up(std::span<const Method> methods, std::string_view kind) {
  const auto found = std::ranges::find(methods, kind, &Method::kind);
  return found == methods.end() ? std::nullopt : std::optional<std::string>(found->name);
}

/// `MAX_POOL_2D` gives `AddMaxPool2D`.
std::string regular_method(std::string_view kind) {
  std::string name = "Add";
  char previous = '_';
  for (const char letter : kind) {
    if (letter != '_') name += std::isalpha(previous) != 0 ? static_cast<char>(std::tolower(letter)) : letter;
    previous = letter;
  }
  return name;
}

std::optional<std::string> method_for(Op op) {
  if (op.is(OpCode::Custom)) return look_up(customs, op.custom_name());
  if (!kernel_needs(op, placement::Kernels::Reference).is_known) return std::nullopt;
  return look_up(irregular_builtins, op.kind()).value_or(regular_method(op.kind()));
}

}  // namespace

Registrations registrations_for(const Model& model) {
  Registrations registrations;
  for (const Graph graph : model.graphs()) {
    for (const Op op : graph.ops()) {
      if (const auto method = method_for(op)) registrations.methods.insert(*method);
      else registrations.missing.insert(op.kind());
    }
  }
  return registrations;
}

}  // namespace tflpipe::firmware
