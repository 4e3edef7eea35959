#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/yaml/parse.h"

namespace tflpipe::yaml {
namespace {

using testing::HasSubstr;

std::string complaint(const std::string& text) {
  try {
    parse(text, "f.yaml");
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Yaml, KnowsWhereEachValueWasWrittenDespiteBomAndCrlf) {
  const Node root = parse(
      "\xEF\xBB\xBF"
      "a: 1\r\nb:\r\n\r\nc: [x, 'y']\r\n",
      "f.yaml");
  EXPECT_EQ(to_string(root.at("a").position()), "f.yaml:1:4");
  EXPECT_EQ(to_string(root.at("b").position()), "f.yaml:2:1");
  EXPECT_EQ(to_string(root.at("c").as_list()[1].position()), "f.yaml:4:8");
  EXPECT_EQ(root.to_flow(), R"({"a": 1, "b": , "c": ["x", "y"]})");
}

TEST(Yaml, ReadsScalarsAsTheirTypeUnlessQuoted) {
  const auto read = [](const char* text) { return parse(text, "value"); };
  EXPECT_EQ(read("0x1f").as_int(), 31);
  EXPECT_EQ(read("+010").as_int(), 10);
  EXPECT_EQ(read("-1e-3").as_real(), -0.001);
  EXPECT_FALSE(read("Off").as_bool());
  EXPECT_EQ(read("off").as_string(), "off");
  for (const char* text : {"'1'", "!!str 1", "1,5", "nan", "0x-1", "+-1"}) EXPECT_FALSE(read(text).try_real()) << text;
  EXPECT_FALSE(read("9223372036854775808").try_int());
}

TEST(Yaml, FlowTextReadsBackTheSame) {
  const std::string awkward = "a: \"b\" \\ \n\t é #";
  EXPECT_EQ(parse(Node::scalar(awkward, false, {}).to_flow(), "value").as_string(), awkward);
}

TEST(Yaml, RefusesWhatWouldBeMisread) {
  EXPECT_THAT(complaint("a: 1\nb: 2\na: 3\n"), HasSubstr("f.yaml:3:1: the key 'a' is repeated; it is first on line 1"));
  EXPECT_THAT(complaint("a: 1\n---\nb: 2\n"), HasSubstr("f.yaml:2:1: a second document"));
  EXPECT_THAT(complaint("a: \"open\nb: 2\n"), HasSubstr("a quote is never closed"));
  EXPECT_THAT(complaint("a: !include x\n"), HasSubstr("the tag '!include'"));
  EXPECT_THAT(complaint("[a]: 1\n"), HasSubstr("expected a word as the key"));
  EXPECT_THAT(complaint("a: [1, 2\n"), HasSubstr("bad YAML"));
  EXPECT_NE(complaint(","), "accepted");
}

TEST(Yaml, NamesTheSlipsOfEditorsAndPasting) {
  EXPECT_EQ(parse("# old Mac\ra: 1\rb: 2\r", "f").at("b").as_int(), 2);
  EXPECT_THAT(complaint("a:\n\t- 1\n"), HasSubstr("line 2 is indented with a tab"));
  EXPECT_THAT(complaint("a:\n  b:\u00a0x\n"), HasSubstr("line 2 has a no-break space"));
  EXPECT_THAT(complaint("a:\u00a0x\nb: 1\n"), HasSubstr("line 1 has a no-break space"));
  EXPECT_THAT(complaint("```yaml\na: 1\n```\n"), HasSubstr("Markdown fence on line 1"));
}

TEST(Yaml, RefusesInputPastItsLimits) {
  EXPECT_THAT(complaint(std::string(max_bytes + 1, 'a')), HasSubstr("longer than"));
  EXPECT_THAT(complaint(std::string(1000, '[') + std::string(1000, ']')), HasSubstr("nested more than"));
  EXPECT_THAT(complaint("&a [*a]"), HasSubstr("inside the value that it names"));
  std::string doubling = "- &n0 x\n";
  for (int level = 1; level < 40; ++level)
    doubling += fmt::format("- &n{} [*n{}, *n{}]\n", level, level - 1, level - 1);
  EXPECT_THAT(complaint(doubling), HasSubstr("aliases copy more than"));
  EXPECT_EQ(parse("[&a {k: 1}, *a]", "f").to_flow(), R"([{"k": 1}, {"k": 1}])");
}

}  // namespace
}  // namespace tflpipe::yaml
