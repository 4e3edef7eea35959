#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/metadata/document.h"
#include "format/metadata/subgraph.h"
#include "format/metadata/tensor_description.h"
#include "tflpipe/pass.h"

namespace tflpipe::metadata {

/// What TFLITE_METADATA says of a model's inputs and outputs, tied to the tensors rather than to their places. Take it
/// before an edit and `write` it afterwards: it follows order, names, sizes and encodings by itself, and describes a
/// new tensor by its name alone. Without the entry it does nothing.
class Descriptions {
 public:
  struct News {
    std::vector<std::string> notes;
    std::vector<std::string> warnings;
  };

  explicit Descriptions(const Model& model);

  /// Null if the tensor has none.
  TensorDescription* find(Side side, Tensor tensor);
  /// Passes the description of `old`, if there is one, on to the tensor that takes its place.
  void hand_over(Side side, Tensor old, Tensor successor);
  /// Gives a new output the labels of an old one with the same classes.
  void share_labels(Tensor old, Tensor output);

  /// Rewrites the entry if the interface has changed, and drops the attached files that only lost descriptions named.
  /// Throws ModelError if the entry cannot be kept true.
  News write(Model& model) const;
  void write(PassContext& context) const;

 private:
  /// An input or output as it was, under the id of the tensor that now stands for it.
  struct Port {
    int id;
    std::string name;
    TensorType type;
    Value fields;
    std::optional<TensorDescription> description;
    bool is_edited = false;
  };
  /// A described graph.
  struct Part {
    int graph_id;
    Value fields;
    std::map<Side, std::vector<Port>> ports;
    std::map<int, TensorDescription> new_outputs;
  };

  Part* part_of(Tensor tensor);
  bool is_current(const Model& model) const;
  static bool is_same(const Port& port, Tensor tensor);
  static Value rewritten(const Part& part, Graph graph, News& news);
  static void rewrite_side(Value& fields, const Part& part, Side side, Graph graph, News& news);

  /// Nothing if the entry is damaged.
  std::optional<Document> document_;
  /// In the order of the graphs.
  std::vector<Part> parts_;
};

}  // namespace tflpipe::metadata
