#include "format/tflite/foreign.h"

#include <algorithm>
#include <array>

namespace tflpipe::tflite {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::size_t offset;
  std::string_view bytes;
  std::string_view meaning;
};

constexpr auto marks = std::to_array<Mark>({
    {0, "version https://git-lfs", "it is a Git LFS pointer; fetch the model with `git lfs pull`"},
    {0, "\x89HDF\r\n", "it is a Keras (HDF5) model; convert it with TensorFlow's TFLiteConverter first"},
    {0, "PK\x03\x04", "it is a zip archive"},
    {0, "\x1f\x8b", "it is a gzip archive"},
    {0, "\x93NUMPY", "it is a NumPy array"},
    {0, "GGUF", "it is a GGUF model"},
    {0, "LITERTLM", "it is a LiteRT-LM bundle; take the .tflite model out of it first"},
    {0, "MAIX", "it is a TinyMaix model"},
    {0, "\x80\x02", "it is a Python pickle, such as a PyTorch checkpoint"},
    {0, "\x08\x01\x12", "it is a TensorFlow SavedModel; convert it with TensorFlow's TFLiteConverter first"},
    {4, "ET12", "it is an ExecuTorch program"},
    {4, "ORTM", "it is an ONNX Runtime model"},
    {8, "{\"", "it is a safetensors file"},
    {0, "<!DOCTYPE", "it is a web page, perhaps from a download that failed"},
    {0, "<!doctype", "it is a web page, perhaps from a download that failed"},
    {0, "<html", "it is a web page, perhaps from a download that failed"},
    {0, "\0\0\0\0\0\0\0\0"sv, "it starts with zeros, as a file that is still being written may"},
});

// An ONNX file starts with its small IR version, and goes on with another of ModelProto's fields.
bool is_onnx(std::string_view file) {
  return file.size() > 3 && file[0] == '\x08' && file[1] >= 2 && file[1] < 32 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(file[2]) != std::string_view::npos;
}

}  // namespace

std::string describe_foreign(std::string_view file) {
  if (file.empty()) return "the file is empty";
  for (const Mark& mark : marks) {
    if (file.substr(std::min(mark.offset, file.size())).starts_with(mark.bytes)) return std::string(mark.meaning);
  }
  if (is_onnx(file)) return "it is an ONNX model; convert it to .tflite first";
  const auto is_text = [](unsigned char byte) { return byte >= ' ' || byte == '\t' || byte == '\n' || byte == '\r'; };
  if (std::ranges::all_of(file.substr(0, 256), is_text)) return "it is a text file";
  if (file.size() < 8) return "it is truncated, with only " + std::to_string(file.size()) + " bytes";
  return "it lacks the identifier TFL3";
}

}  // namespace tflpipe::tflite
