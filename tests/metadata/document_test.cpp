#include "format/metadata/document.h"

#include <gtest/gtest.h>

#include "format/metadata/normalization.h"
#include "tflpipe/error.h"

namespace tflpipe::metadata {
namespace {

Value example() {
  return parse_json(R"({"name": "", "subgraph_metadata": [{
    "input_tensor_metadata": [{
      "name": "image", "dimension_names": ["n", "h", "w", "c"],
      "content": {"content_properties_type": "ImageProperties",
                  "content_properties": {"color_space": 9, "default_size": {"width": 4000000000, "height": 0}},
                  "range": {"min": -1, "max": 2}},
      "process_units": [{"options_type": "NormalizationOptions", "options": {"mean": [1.5, 2, 3], "std": [0.25]}}],
      "associated_files": []}],
    "output_tensor_metadata": [{
      "content": {"content_properties_type": "BoundingBoxProperties",
                  "content_properties": {"index": [1, 0, 3, 2], "type": "BOUNDARIES", "coordinate_type": "RATIO"}},
      "process_units": [{"options_type": "ScoreThresholdingOptions", "options": {"global_score_threshold": 0.5}}]}],
    "custom_metadata": [{"name": "anchors", "data": "a\u0000b"}]}]})");
}

Model model_with(Bytes entry) {
  Model model;
  model.main().add_input(model.main().add_tensor({DType::Float32, {1, 2, 2, 3}}));
  model.set_metadata({{"TFLITE_METADATA", std::move(entry)}});
  return model;
}

TEST(Document, KeepsEmptyFieldsDefaultsAndUnknownEnumValues) {
  const Document document = decode(encode(example())).value();
  EXPECT_EQ(document.root, example()) << to_json(document.root);
  EXPECT_EQ(document.unknown, "");
}

TEST(Document, DamagedBytesAreRefusedOrReadAsSomethingThatCanBeWritten) {
  const std::string sound(encode(example()).text());
  int refused = 0;
  for (std::size_t place = 0; place < sound.size(); ++place) {
    for (const char byte : {'\x00', '\x01', '\x04', '\x7f', '\xff'}) {
      std::string damaged = sound;
      damaged[place] = byte;
      const auto document = decode(Bytes::copy_of(damaged));
      if (document) EXPECT_EQ(decode(encode(document->root)).value().root, document->root) << place;
      else ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  for (std::size_t size = 0; size + 4 < sound.size(); ++size)
    EXPECT_FALSE(decode(Bytes::copy_of(sound.substr(0, size)))) << size;
}

TEST(Normalization, IsFoundByTheInputsPlace) {
  const Model model = model_with(encode(example()));
  EXPECT_EQ(input_normalization(model.main().inputs()[0]), (Normalization{{1.5, 2, 3}, {0.25}}));
  model.main().add_input(model.main().add_tensor({}));
  EXPECT_FALSE(input_normalization(model.main().inputs()[0]));
}

TEST(Normalization, DamageIsAnError) {
  const Model model = model_with(Bytes::copy_of("not a FlatBuffer"));
  EXPECT_THROW(input_normalization(model.main().inputs()[0]), ModelError);
}

}  // namespace
}  // namespace tflpipe::metadata
