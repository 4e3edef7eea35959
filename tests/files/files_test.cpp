#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "support/files/digest.h"
#include "support/files/read.h"
#include "support/files/staged_file.h"

namespace tflpipe::files {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

class Files : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }
  std::string only_name() const { return fs::directory_iterator(folder)->path().filename(); }

  const std::string folder = testing::TempDir() + "tflpipe-files-" + std::to_string(::getpid());
  const std::string path = folder + "/a.b";
};

TEST_F(Files, AStagedFileIsHiddenUntilCommittedAndGoneIfDropped) {
  {
    const StagedFile dropped(path, "first"sv);
    EXPECT_EQ(StagedFile::intended_name(only_name()), "a.b");
    EXPECT_FALSE(fs::exists(path));
  }
  EXPECT_TRUE(fs::is_empty(folder));
  StagedFile(path, "second"sv).commit();
  EXPECT_EQ(only_name(), "a.b");
  EXPECT_EQ(read_file(path).text(), "second");
  EXPECT_EQ(StagedFile::intended_name(".a.b.an-editors-backup.tmp"), "");
}

TEST_F(Files, LargePiecesAreJoinedAndReadBackAligned) {
  const std::string large(9'000'001, 'x');
  const std::array pieces{std::as_bytes(std::span("head"sv)), std::as_bytes(std::span(large))};
  StagedFile(path, pieces).commit();
  const Bytes contents = read_file(path);
  EXPECT_TRUE(contents.text() == "head" + large);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(contents.data()) % 64, 0U);
  EXPECT_EQ(digest_of_file(path), digest(pieces));
  EXPECT_THROW(read_file(path, large.size()), FileError);
}

TEST_F(Files, OnlyRegularFilesAreReadOrReplaced) {
  fs::create_directory(folder);
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  for (const std::string& other : {folder, path}) {
    EXPECT_THROW(read_file(other), FileError);
    EXPECT_THROW(StagedFile(other, "text"sv), FileError);
  }
}

// The first of xxHash's own test vectors.
TEST(Digest, IsXxh3With128Bits) { EXPECT_EQ(digest(""sv), "99aa06d3014798d86001c324468d497f"); }

}  // namespace
}  // namespace tflpipe::files
