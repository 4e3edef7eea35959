#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/graph.h"

namespace tflpipe {

struct CustomOperator;
namespace detail {
struct ModelData;
}

/// A named way to call a graph.
struct Signature {
  struct Entry {
    std::string name;
    Tensor tensor;
  };
  std::string key;
  Graph graph;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

/// A named blob that the file carries. Names may repeat.
struct Metadata {
  std::string name;
  Bytes data;
};

/// Where a tensor lies in TFLite Micro's arena.
struct ArenaOffset {
  Tensor tensor;
  std::int32_t offset = 0;
};

/// Everything in a `.tflite` file. A copy is a snapshot with the same ids, and shares the weights.
class TFLPIPE_API Model {
 public:
  /// One empty graph.
  Model();
  Model(const Model& other);
  Model(Model&& other) noexcept;
  Model& operator=(const Model& other);
  Model& operator=(Model&& other) noexcept;
  ~Model();

  /// The first graph, which runtimes call by default.
  Graph main() const;
  std::vector<Graph> graphs() const;  ///< In the order of the file.
  /// Null if there is no such id, or no longer.
  Graph graph(int id) const;
  /// The same tensor or operator in this copy of its model; null if it is not here.
  Tensor counterpart(Tensor tensor) const;
  Op counterpart(Op op) const;
  Graph add_graph(std::string name = {});  ///< An empty one, last.
  /// A copy of a graph of any model, and of the graphs that it runs. Signatures are not copied.
  Graph add_copy(Graph source);
  /// Removes each graph that neither the main graph nor a signature reaches. Returns how many went.
  /// Does nothing if an unknown custom operator could be naming them.
  int remove_unused_graphs();
  void set_main(Graph graph);  ///< Moves the graph to the front.

  std::vector<Signature> signatures() const;                      ///< Copies; edit them through `set_signatures`.
  void set_signatures(const std::vector<Signature>& signatures);  ///< Replaces them all.

  /// All entries but the memory plan and control dependencies, which are held as part of the graph.
  const std::vector<Metadata>& metadata() const;
  void set_metadata(std::vector<Metadata> metadata);  ///< Replaces them all.
  const std::string& description() const;             ///< The free text that the converter left.
  void set_description(std::string description);      ///< Replaces it.
  /// The zip that follows the FlatBuffer, as an archive of its own; empty if there is none.
  const Bytes& appended_zip() const;
  void set_appended_zip(Bytes zip);  ///< Empty bytes remove it.
  /// Drops what only converters and debuggers read: recorded ranges, and operators' links to debug metadata.
  void clear_debug_data();

  /// TFLite Micro's offline plan; tensors that it leaves to the runtime are not listed.
  /// Any change to operators, their order or tensor types drops it.
  std::vector<ArenaOffset> memory_plan() const;
  void set_memory_plan(const std::vector<ArenaOffset>& plan);  ///< Empty removes it. It is not checked.

  /// Gives custom operators of this name a meaning (see kernel.h). The runner adds those of all loaded plugins.
  void define_operator(std::string name, CustomOperator definition);
  /// Null if there is none.
  const CustomOperator* find_operator(std::string_view name) const;

  /// Rises with every edit.
  std::uint64_t revision() const;
  /// Throws Error if an invariant is broken: a value that nothing gives, a cycle, a missing subgraph and the like.
  void check() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::ModelData> data_;
};

/// The tensor that a user means by a name, a signature's name for it, or else an index into `candidates`.
/// Throws UsageError, with the nearest name, if there is none or more than one. `what` is such as "input".
TFLPIPE_API Tensor find_tensor(std::span<const Tensor> candidates, std::string_view reference, std::string_view what);

}  // namespace tflpipe
