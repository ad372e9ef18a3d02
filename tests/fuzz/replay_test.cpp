// Replays inputs/TARGET/: the fuzzers' seeds, and what they found.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.h"

namespace subpix::fuzz {
namespace {

namespace fs = std::filesystem;

TEST(FuzzInputs, AreReadUnlessTheirNamesBeginWithBad) {
  int count = 0;
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(SUBPIX_FUZZ_INPUTS)) {
    if (item.is_directory()) continue;
    const fs::path& path = item.path();
    SCOPED_TRACE(path);
    std::ostringstream input;
    input << std::ifstream(path, std::ios::binary).rdbuf();
    std::string refusal;
    EXPECT_NO_THROW(refusal = run(path.parent_path().filename().native(), input.str()));
    EXPECT_EQ(!refusal.empty(), path.filename().native().starts_with("bad-")) << refusal;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace subpix::fuzz
