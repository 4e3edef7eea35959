#pragma once

// The tables behind the handles. Only core/graph edits them; the file reader and writer also reach in, for details
// of a file that no pass needs to see.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ir/journal.h"
#include "ir/op_version.h"
#include "ir/sparsity.h"
#include "ir/table.h"
#include "tflpipe/kernel.h"
#include "tflpipe/model.h"

namespace tflpipe::detail {

inline constexpr int none = -1;

/// Rare parts of a tensor, shared between snapshots.
struct TensorExtras {
  struct VariantPart {
    std::vector<std::int32_t> shape;
    DType dtype = DType::Float32;
    bool has_rank = false;
  };
  /// A file's spelling of a shape, where it is not the one that the writer would choose.
  struct OddShape {
    std::vector<std::int32_t> shape;
    std::optional<std::vector<std::int32_t>> signature;
  };

  std::vector<float> recorded_min;
  std::vector<float> recorded_max;
  std::optional<Bytes> custom_quantization;
  std::optional<Sparsity> sparsity;
  std::vector<VariantPart> variant_parts;
  std::optional<OddShape> odd_shape;
  /// A quantised dimension that the tensor does not have, as some converters wrote on biases.
  std::optional<int> odd_axis;
};

struct BlockScales {
  int scales = none;
  int zero_points = none;
  int block_size = 0;
  std::optional<std::vector<int>> axes;
};

struct TensorData {
  struct Read {
    int op;
    int index;
  };

  std::string name;
  TensorType type;
  Bytes data;
  std::vector<Read> reads;
  std::shared_ptr<const TensorExtras> extras;
  std::shared_ptr<const BlockScales> blocks;
  int producer = none;
  int as_input = 0;
  /// Among the graph's outputs, and its signatures'.
  int as_output = 0;
  /// As an intermediate or as block scales.
  int pins = 0;
  std::int32_t arena_offset = none;
  bool alive = true;
  bool constant = false;
  bool variable = false;
  /// The file gives it no value at all, as with an accelerator's scratch memory.
  bool unfed = false;
  /// Its name is ours, and may still be bettered.
  bool provisional_name = false;
  bool stores_name = true;
  bool stores_shape = true;
  bool stores_has_rank = true;
  bool stores_quantization = false;

  /// An operator on it must be left alone: it is state, or only a vendor knows what its numbers mean.
  bool gives_effects() const { return variable || (extras && extras->custom_quantization); }
};

struct OpData {
  struct Operand {
    int tensor = none;
    /// Where this operand stands in the tensor's `reads`, so that unlinking takes no search.
    int slot = 0;
  };
  /// Which options table the file gave the operator: a tag of the first union or the second, or neither.
  struct OptionsTag {
    std::uint8_t first = 0;
    std::uint8_t second = 0;
  };

  OpCode code = OpCode::Custom;
  std::vector<Operand> inputs;
  std::vector<int> outputs;
  std::vector<int> intermediates;
  Attributes attributes;
  std::string custom_name;
  Bytes custom_options;
  StoredVersion version;
  std::optional<OptionsTag> options_tag;
  std::vector<bool> mutating_inputs;
  /// Control dependencies: operators that must run before this one.
  std::vector<int> runs_after;
  int debug_metadata = none;
  int previous = none;
  int next = none;
  bool alive = true;
};

/// The last order of execution that was worked out. Threads that only read a graph share it; a copy starts afresh.
struct KnownOrder {
  KnownOrder() = default;
  KnownOrder(const KnownOrder& /*other*/) {}
  KnownOrder& operator=(const KnownOrder&) = delete;
  ~KnownOrder() = default;

  std::mutex mutex;
  /// The model's, at that time.
  std::optional<std::uint64_t> revision;
  std::vector<Op> ops;
};

struct GraphData {
  ModelData* model = nullptr;
  int id = 0;
  bool alive = true;
  std::string name;
  Table<TensorData> tensors;
  Table<OpData> ops;
  int first_op = none;
  int last_op = none;
  int op_count = 0;
  KnownOrder order;
  std::vector<int> inputs;
  std::vector<int> outputs;
  int debug_metadata = none;
  /// Set for good once an operator has had such an operand; most graphs can skip looking for one.
  bool any_tensor_gives_effects = false;
  Journal::Edits* journal = nullptr;

  void note_tensor(int tensor);
  /// Also drops the memory plan.
  void note_op(int op);
  void note_layout_change();
};

struct SignatureData {
  struct Entry {
    std::string name;
    int tensor = none;
  };
  std::string key;
  std::optional<std::string> deprecated_tag;
  int graph = 0;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

/// What a model holds besides its graphs.
struct ModelFields {
  /// A metadata entry that is held in the graph, and where it goes back among the others.
  struct Lifted {
    std::size_t position = 0;
    std::int32_t version = 0;
    std::int32_t subgraph = 0;
  };

  std::vector<int> graph_order;
  std::vector<SignatureData> signatures;
  std::vector<Metadata> metadata;
  std::optional<Lifted> memory_plan;
  std::optional<Lifted> control_dependencies;
  /// The buffers that the old `metadata_buffer` field lists.
  std::optional<std::vector<Bytes>> legacy_metadata;
  std::string description;
  Bytes appended_zip;
  bool zip_offsets_absolute = true;
  /// Bytes after the FlatBuffer that nothing in it accounts for.
  Bytes trailer;
  std::map<std::string, std::shared_ptr<const CustomOperator>, std::less<>> custom_operators;
  std::uint64_t revision = 0;
  std::uint64_t next_name = 1;
};

struct ModelData : ModelFields {
  Model* owner = nullptr;
  /// Indexed by id; removed graphs stay, so that their handles can be told stale.
  std::vector<std::unique_ptr<GraphData>> graphs;
};

/// Goes between handles and tables. Each `data` throws for a null or stale handle.
struct Access {
  static Tensor tensor(GraphData* graph, int id) { return handle<Tensor>(graph, id); }
  static Op op(GraphData* graph, int id) { return handle<Op>(graph, id); }
  static Graph graph(GraphData* data) {
    Graph handle;
    handle.data_ = data;
    return handle;
  }

  static TensorData& data(Tensor tensor) {
    TensorData* data = tensor ? &tensor.graph_->tensors[tensor.id_] : nullptr;
    if (data == nullptr || !data->alive) refuse(tensor);
    return *data;
  }
  static OpData& data(Op op) {
    OpData* data = op ? &op.graph_->ops[op.id_] : nullptr;
    if (data == nullptr || !data->alive) refuse(op);
    return *data;
  }
  static GraphData& data(Graph graph) {
    if (!graph || !graph.data_->alive) refuse(graph);
    return *graph.data_;
  }
  static ModelData& data(const Model& model) { return *model.data_; }

  /// The id of a tensor that must belong to `graph`.
  static int id_in(const GraphData& graph, Tensor tensor);
  static std::vector<Tensor> tensors(GraphData* graph, const std::vector<int>& ids);

 private:
  template <class Handle>
  static Handle handle(GraphData* graph, int id) {
    Handle result;
    result.graph_ = id == none ? nullptr : graph;
    result.id_ = id;
    return result;
  }
  [[noreturn, gnu::cold]] static void refuse(Tensor tensor);
  [[noreturn, gnu::cold]] static void refuse(Op op);
  [[noreturn, gnu::cold]] static void refuse(Graph graph);
};

/// Keeps the counter of generated names above a name that has their form.
void reserve_name(ModelData& model, const std::string& name);
bool runs_subgraphs(OpCode code);
/// The ids of the graphs that an operator runs.
std::vector<int> subgraph_ids(const OpData& op);
/// The operator's options, with each graph id passed through `renumber`.
Attributes with_subgraphs_renumbered(const OpData& op, const std::function<int(int)>& renumber);

}  // namespace tflpipe::detail
