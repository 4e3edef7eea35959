#pragma once

#include <memory>

#include "pipeline/python/graph_call.h"
#include "tflpipe/eval.h"

namespace tflpipe::python {

/// A model while Python reads, edits and runs it: for as long as a pass lasts, or after `tflpipe.load`.
class LentModel {
 public:
  explicit LentModel(PassContext& context);

  /// A `Handler`. A rewrite that asks gives the operator on offer and its rewriter.
  Value answer(const Message& request, Message& reply, Op offered = {}, const Rewriter* rewriter = nullptr);
  /// How many calls have changed something that the model uses.
  std::size_t edit_count() const { return edit_count_; }

  /// Removes what the edits have left unused. Throws ModelError if they have left the model invalid.
  void tidy(Model& model) const;

 private:
  /// The model as its file would be read again, since only what the reader accepts is safe to evaluate.
  struct Running {
    Running(const Bytes& file, const Model& source);

    std::uint64_t revision;
    Model model;
    Evaluator evaluator{model};
  };

  Bytes written(std::vector<std::string>& warnings) const;
  Value write(const GraphCall& call) const;
  Value run(const GraphCall& call);

  PassContext& context_;
  const Model original_;
  Successions successions_;
  std::size_t edit_count_ = 0;
  std::unique_ptr<Running> running_;
};

}  // namespace tflpipe::python
