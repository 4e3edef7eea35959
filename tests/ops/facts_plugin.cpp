// Puts what facts.h says of a model in the report, for tests to compare with outside sources.

#include "tflpipe/plugin.h"

using namespace tflpipe;

namespace {

Value dims_of(const std::vector<Dim>& dims) {
  Value::List list;
  for (const Dim dim : dims) list.emplace_back(dim.dynamic ? Value("?" + std::to_string(dim.size)) : Value(dim.size));
  return list;
}

Value result_facts(Tensor tensor, const InferredTensor& inferred) {
  return Value::Map{{"name", tensor.name()},
                    {"stored", tensor.shape().has_rank() ? dims_of(tensor.shape().dims()) : Value()},
                    {"inferred", inferred.shape ? dims_of(inferred.shape->dims()) : Value()},
                    {"elements", inferred.elements ? dims_of(*inferred.elements) : Value()}};
}

void report_facts(PassContext& context) {
  Value::List operators;
  for (const Graph graph : context.model().graphs()) {
    const std::vector<InferredTensor> inferred = infer_shapes(graph);
    for (const Op op : graph.ops()) {
      Value::List results;
      for (const Tensor result : op.outputs()) results.push_back(result_facts(result, inferred[result.id()]));
      operators.emplace_back(Value::Map{{"kind", op.kind()},
                                        {"version", operator_version(op)},
                                        {"required_version", required_version(op)},
                                        {"results", results}});
    }
  }
  context.report("operators", operators);
  context.report("macs", macs(context.model()));
  context.report("runtime", runtime_version(context.model()));
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add({.name = "facts", .summary = "Reports facts of operators", .run = report_facts});
}
