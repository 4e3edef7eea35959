#include "format/tflite/read_back.h"

#include <algorithm>
#include <map>

#include "ir/storage.h"
#include "tflpipe/error.h"
#include "tflpipe/facts.h"
#include "tflpipe/format.h"

namespace tflpipe::tflite {
namespace {

[[noreturn]] void refuse(const std::string& what) {
  throw CheckError("the written file does not read back as the model: " + what +
                   " differs. This is a fault in tflpipe");
}

// In the model that was read, an id is a position in the file.
class Comparison {
 public:
  Comparison(const Model& written, const Model& read) : written_(written), read_(read) {
    for (const Graph graph : written.graphs()) {
      graph_positions_.emplace(graph.id(), graph_positions_.size());
      auto& positions = tensor_positions_[graph.id()];
      positions.resize(graph.tensor_id_limit());
      for (int position = 0; const Tensor tensor : graph.tensors()) positions[tensor.id()] = position++;
    }
  }

  void run() const {
    if (written_.graphs().size() != read_.graphs().size()) refuse("the number of subgraphs");
    for (const Graph graph : written_.graphs()) compare(graph, read_.graph(graph_positions_.at(graph.id())));
    const auto same_entry = [&](const auto& a, const auto& b) {
      return a.name == b.name && corresponds(a.tensor, b.tensor);
    };
    const auto same_signature = [&](const Signature& a, const Signature& b) {
      return a.key == b.key && std::ranges::equal(a.inputs, b.inputs, same_entry) &&
             std::ranges::equal(a.outputs, b.outputs, same_entry);
    };
    if (!std::ranges::equal(written_.signatures(), read_.signatures(), same_signature)) refuse("a signature");
    const auto same_metadata = [](const Metadata& a, const Metadata& b) {
      return a.name == b.name && a.data == b.data;
    };
    if (!std::ranges::equal(written_.metadata(), read_.metadata(), same_metadata)) refuse("the metadata");
    const auto same_offset = [&](const ArenaOffset& a, const ArenaOffset& b) {
      return a.offset == b.offset && corresponds(a.tensor, b.tensor);
    };
    if (!std::ranges::equal(written_.memory_plan(), read_.memory_plan(), same_offset)) refuse("the memory plan");
    if (written_.appended_zip() != read_.appended_zip()) refuse("the appended zip");
  }

 private:
  bool corresponds(Tensor written, Tensor read) const {
    if (!written || !read) return !written && !read;
    const int graph = written.graph().id();
    return graph_positions_.at(graph) == read.graph().id() && tensor_positions_.at(graph)[written.id()] == read.id();
  }

  bool correspond(const std::vector<Tensor>& written, const std::vector<Tensor>& read) const {
    return std::ranges::equal(written, read, [&](Tensor a, Tensor b) { return corresponds(a, b); });
  }

  bool same(Tensor a, Tensor b) const {
    const auto a_blocks = a.block_quantization();
    const auto b_blocks = b.block_quantization();
    if (a_blocks.has_value() != b_blocks.has_value()) return false;
    if (a_blocks &&
        !(correspond({a_blocks->scales, a_blocks->zero_points}, {b_blocks->scales, b_blocks->zero_points}) &&
          a_blocks->block_size == b_blocks->block_size && a_blocks->axes == b_blocks->axes)) {
      return false;
    }
    return a.name() == b.name() && a.dtype() == b.dtype() && a.shape().dims() == b.shape().dims() &&
           a.quantization() == b.quantization() && a.is_variable() == b.is_variable() &&
           a.is_sparse() == b.is_sparse() && a.stored_bytes() == b.stored_bytes();
  }

  bool same(Op a, Op b) const {
    const Attributes options =
        detail::with_subgraphs_renumbered(detail::Access::data(a), [&](int id) { return graph_positions_.at(id); });
    return a.code() == b.code() && a.custom_name() == b.custom_name() && a.custom_options() == b.custom_options() &&
           (options == b.attributes() || all_options(a) == all_options(b)) &&
           operator_version(a) == operator_version(b) && correspond(a.inputs(), b.inputs()) &&
           correspond(a.outputs(), b.outputs()) && correspond(a.intermediates(), b.intermediates());
  }

  template <class Handle>
  void compare(const std::vector<Handle>& written, const std::vector<Handle>& read) const {
    if (written.size() != read.size()) refuse("the number of tensors or operators");
    for (std::size_t index = 0; index < written.size(); ++index) {
      if (!same(written[index], read[index])) refuse(describe(written[index]));
    }
  }

  void compare(Graph written, Graph read) const {
    compare(written.tensors(), read.tensors());
    compare(written.ops(), read.ops());
    if (!correspond(written.inputs(), read.inputs()) || !correspond(written.outputs(), read.outputs()))
      refuse("the interface");
  }

  const Model& written_;
  const Model& read_;
  std::map<int, int> graph_positions_;
  std::map<int, std::vector<int>> tensor_positions_;
};

Model reread(const Bytes& file) {
  try {
    return read_tflite(file);
  } catch (const ModelError& error) {
    throw CheckError(std::string("the written file cannot be read back: ") + error.what());
  }
}

}  // namespace

void check_read_back(const Model& model, const Bytes& file) { Comparison(model, reread(file)).run(); }

}  // namespace tflpipe::tflite
