#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "tflpipe/error.h"
#include "tflpipe/format.h"
#include "tflpipe/samples.h"

namespace tflpipe {
namespace {

using ::testing::ElementsAre;

class FedBack : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string write(const std::string& name, std::string_view contents) const {
    std::ofstream(folder_ + '/' + name, std::ios::binary) << contents;
    return folder_ + '/' + name;
  }
  Samples open(const std::string& path) const {
    return {path, model_.main(), {{0}, {2}}, std::vector{model_.main().inputs()[0]}};
  }

  std::string folder_ = ::testing::TempDir() + "tflpipe-XXXXXX";
  Model model_ = parse_text("%state = input i8[1,2]<0.5,-3>\n%x = input f32[1,2,2,1]\noutput %state, %x\n");
  Array frame_ = Array::from_floats(DType::Float32, {1, 2, 2, 1}, std::vector<float>{2, 4, 6, 8});
};

TEST_F(FedBack, StateWithNoDataIsARealZero) {
  write("a.pgm", "P5 2 2 255\n\2\4\6\10");
  const Samples pictures = open(folder_);
  EXPECT_THROW(Samples(folder_, model_.main(), {{0}, {2}}), UsageError);
  const Samples arrays = open(write("a.npz", write_npz(std::vector<NamedArray>{{"arr_0", frame_}}).text()));
  for (const Samples& samples : {pictures, arrays}) {
    EXPECT_THAT(samples[0][0].to_ints(), ElementsAre(-3, -3));
    EXPECT_THAT(samples[0][1].to_floats(), ElementsAre(1, 2, 3, 4));
  }
}

TEST_F(FedBack, StateInTheFileIsReadAndNotScaled) {
  const Array state = Array::from_floats(DType::Float32, {1, 2}, std::vector<float>{1, 2});
  const Samples samples =
      open(write("a.npz", write_npz(std::vector<NamedArray>{{"x", frame_}, {"input_0", state}}).text()));
  EXPECT_THAT(samples[0][0].to_ints(), ElementsAre(-1, 1));
}

}  // namespace
}  // namespace tflpipe
