#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tflpipe/model.h"

namespace tflpipe {

/// What a caller may watch or change while a model runs. Each hook is optional, and also sees subgraphs.
struct RunHooks {
  /// Sees each graph input and each operator's results, as they are made.
  std::function<void(Tensor tensor, const Array& value)> observe{};
  /// Gives the results of an operator that has no kernel or whose kernel failed. Without it, the error is thrown.
  std::function<std::vector<Array>(Op op, const std::string& reason)> substitute{};
};

/// Runs a model as the runtimes' reference kernels would; integer results match TFLite Micro's bit for bit.
/// Kernels are prepared on first use. The model must outlive the evaluator, and not change meanwhile.
class TFLPIPE_API Evaluator {
 public:
  explicit Evaluator(const Model& model);  ///< Cheap: nothing is prepared yet.
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  /// One call of a graph. Inputs may have other shapes than the stored ones; later shapes follow from them.
  /// Variables and LSTM state carry over to the next call. Throws ModelError that names the operator at fault.
  std::vector<Array> run(Graph graph, std::span<const Array> inputs, const RunHooks& hooks = {});
  /// One operator alone. A constant always has its own value, and so has a variable whose entry in `inputs` is false.
  std::vector<Array> run(Op op, std::span<const Array> inputs, const RunHooks& hooks = {});
  /// Returns all state to what it is before the first call.
  void reset();
  /// An evaluator for another thread: it shares the prepared kernels and starts with fresh state.
  Evaluator fork() const;

 private:
  struct State;
  explicit Evaluator(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

/// The results of an operator with no effects; `inputs` as in `Evaluator::run`, and may be empty if all are constant.
TFLPIPE_API std::vector<Array> evaluate(Op op, std::span<const Array> inputs = {});

/// Whether one call of the model can change what the next gives.
TFLPIPE_API bool is_stateful(const Model& model);

/// Calls `work(index, worker)` for each index below `count`, on up to `jobs` threads that `worker` numbers from 0.
/// If calls throw, the exception of the lowest index is thrown again.
TFLPIPE_API void parallel_for(std::size_t count, int jobs, const std::function<void(std::size_t, int)>& work);

}  // namespace tflpipe
