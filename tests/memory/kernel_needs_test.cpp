#include "targets/placement/kernel_needs.h"

#include <gtest/gtest.h>

#include "ops/definition.h"
#include "targets/target.h"
#include "tflpipe/model.h"

namespace tflpipe {
namespace {

// The profile says what TFLite Micro has. An operator that is added there must be given its sizes too.
TEST(KernelNeeds, AreKnownForJustTheOperatorsOfTheProfile) {
  const targets::Target profile = targets::load_target("tflite-micro");
  const Model model;
  for (const OpCode code : codes_where([](const OpDefinition& definition) { return !definition.versions.empty(); })) {
    const Op op = model.main().add_op(code, {}, {});
    EXPECT_EQ(placement::kernel_needs(op, placement::Kernels::Reference).is_known, profile.limits_for(op) != nullptr)
        << op.kind();
  }
}

}  // namespace
}  // namespace tflpipe
