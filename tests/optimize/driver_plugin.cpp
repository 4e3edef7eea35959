// Rewrites that misbehave, for tests of the driver.

#include <stdexcept>

#include "tflpipe/plugin.h"

using namespace tflpipe;

namespace {

Rewrite turning(const char* name, OpCode from, OpCode to) {
  return {name, "Turns one function into another", {from}, [to](Op op, Rewriter& rewriter) {
            return rewriter.replace(op, rewriter.op(to, {op.input(0)}));
          }};
}

Outcome build_and_decline(Op op, Rewriter& rewriter) {
  rewriter.op(OpCode::Add, {op.input(0), rewriter.scalar(1)});
  return decline("it thought better of it");
}

Outcome read_the_input_instead(Op op, Rewriter& rewriter) { return rewriter.replace(op, op.graph().inputs().front()); }

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add(
      {.name = "restless",
       .summary = "Has two rewrites that undo each other",
       .rewrites = {turning("sin-to-cos", OpCode::Sin, OpCode::Cos), turning("cos-to-sin", OpCode::Cos, OpCode::Sin),
                    turning("exp-to-abs", OpCode::Exp, OpCode::Abs)}});
  registry.add({.name = "hesitant",
                .summary = "Builds operators and then declines",
                .rewrites = {{"hesitate", "Declines late", {OpCode::Sin}, build_and_decline}}});
  registry.add({.name = "throwing",
                .summary = "Has a rewrite that throws",
                .rewrites = {{"stumble", "Throws", {OpCode::Sin}, [](Op, Rewriter&) -> Outcome {
                                throw std::out_of_range("no such entry");
                              }}}});
  registry.add({.name = "shortcut",
                .summary = "Leaves what fed a SIN unused",
                .fidelity = Fidelity::Lossy,
                .rewrites = {{"skip-sin", "Reads the graph's input", {OpCode::Sin}, read_the_input_instead}}});
}
