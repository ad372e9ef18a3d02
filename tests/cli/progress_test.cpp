#include "progress.h"

#include <filesystem>

#include "sandbox.h"

namespace subpix::cli {
namespace {

using Style = ProgressText::Style;

TEST(ProgressText, DrawsABarWithTheTimeLeftAndErasesIt) {
  ProgressText text(Style::bar);
  EXPECT_EQ(text.update(0.1, 0.2), "") << "a short run shows nothing";
  EXPECT_EQ(text.finish(), "");
  EXPECT_EQ(text.update(0.25, 25), "\r[#######.......................] 25%  1 min 15 s left\x1b[K");
  EXPECT_EQ(text.update(0.26, 25.01), "");
  EXPECT_THAT(text.update(0.5, 7500), testing::HasSubstr("2 h 05 min left"));
  EXPECT_EQ(text.finish(), "\r\x1b[K");
}

TEST(ProgressText, WritesFewPlainLinesToALog) {
  ProgressText text(Style::lines);
  EXPECT_EQ(text.update(0.5, 12), "subpix: 50% done, 12 s left\n");
  constexpr int kDay = 86400;
  int lines = 0;
  for (int second = 13; second < kDay; ++second)
    lines += text.update(1.0 * second / kDay, second).empty() ? 0 : 1;
  EXPECT_THAT(lines, testing::AllOf(testing::Gt(20), testing::Lt(60)));
  EXPECT_EQ(text.finish(), "");
}

TEST(ProgressText, IsSilentWhenQuietOrWithNothingToGoOn) {
  EXPECT_EQ(ProgressText(Style::none).update(0.5, 100), "");
  EXPECT_EQ(ProgressText(Style::bar).update(0, 100), "");
}

// Each job is far too long to finish before the signal arrives.
using Interrupt = Sandbox;

TEST_F(Interrupt, LeavesTheEarlierOutputAndOnlyWorkToResume) {
  make_pair("--size 1500x400 --pattern texture");
  write("f.tif", "earlier");
  for (const int signal : {SIGINT, SIGTERM}) {
    for (const std::string job : {"offsets", "coregister"}) {
      const Outcome outcome = interrupt(
          job + " a.tif b.tif -o f.tif --overwrite --device cpu --threads 1 --memory 1G --step 1", signal);
      EXPECT_EQ(outcome.signal, signal);
      EXPECT_THAT(outcome.err, testing::HasSubstr("cancelled"));
      // A signal that comes late finds work to keep.
      EXPECT_EQ(std::filesystem::remove_all(path("f.tif.subpix-partial")) > 0,
                outcome.err.find("--resume") != std::string::npos);
      EXPECT_THAT(files(), testing::ElementsAre("a.tif", "b.tif", "f.tif"));
      EXPECT_EQ(contents("f.tif"), "earlier");
    }
  }
}

TEST_F(Interrupt, LeavesNoPartOfASimulation) {
  const Outcome outcome = interrupt("simulate a.tif b.slc --truth t.dat --size 100000x512", SIGINT);
  EXPECT_EQ(outcome.signal, SIGINT);
  EXPECT_THAT(files(), testing::IsEmpty());
}

}  // namespace
}  // namespace subpix::cli
