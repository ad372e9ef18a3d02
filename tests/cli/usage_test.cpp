// The parts of the command-line contract that every command shares.
#include <nlohmann/json.hpp>

#include "sandbox.h"
#include "subpix/offsets.h"

namespace subpix::cli {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using Usage = Sandbox;

TEST_F(Usage, PrintsTheVersion) {
  EXPECT_EQ(subpix("--version"), "subpix " + std::string(version()) + "\n");
}

TEST_F(Usage, EveryCommandHasTheCommonFlags) {
  for (const std::string command : {"offsets", "simulate", "compare", "devices"}) {
    EXPECT_THAT(subpix("--help"), HasSubstr(command));
    const std::string help = subpix(command + " --help");
    for (const char* flag : {"--device", "--threads", "--memory", "--json", "--quiet", "--overwrite"}) {
      EXPECT_THAT(help, HasSubstr(flag)) << command;
    }
  }
}

TEST_F(Usage, HelpHasAFlagForEachOfTheLibrarysOptions) {
  const std::string help = subpix("offsets --help");
  for (const auto& [name, value] : settings(OffsetsOptions{}))
    EXPECT_THAT(help, HasSubstr("  --" + name + " "));
  EXPECT_THAT(help, ContainsRegex("--step SIZE[^[]*\\[" + std::to_string(OffsetsOptions{}.step.rows) + "]"));
}

TEST_F(Usage, NamesWhatIsMissingOrUnknown) {
  expect_refused("", {"command"});
  expect_refused("ofsets a b", {"ofsets"});
  expect_refused("offsets a b", {"--output"});
  expect_refused("offsets a -o f.tif", {"SEC"});
  expect_refused("offsets a b c -o f.tif", {"c: "});
  expect_refused("offsets a b -o f.tif --windw 32", {"--windw"});
  expect_refused("offsets a b -o f.tif --window", {"--window"});
}

TEST_F(Usage, NamesTheFlagWithABadValue) {
  for (const std::string flag :
       {"--window=64x", "--window=64,big", "--window=6.5", "--step=99999999999999999999", "--start=5",
        "--start=1.5,2", "--min-peak=high", "--correlator=best", "--byte-order=middle",
        "--secondary-band=red", "--device=gpu", "--device=cuda:-1", "--threads=-1", "--threads=all",
        "--memory=lots", "--memory=-1G", "--memory=4Q"}) {
    const std::size_t split = flag.find('=');
    expect_refused("offsets a b -o f.tif " + flag,
                   {flag.substr(0, split) + ": '" + flag.substr(split + 1) + "'"});
  }
}

TEST_F(Usage, TakesNegativeValuesWithOrWithoutAnEqualsSign) {
  for (const std::string flag : {"--shift=-1.5,-2", "--shift -1.5,-2", "--shift 7,7 --shift -15e-1,-2"}) {
    const auto json = summary("simulate a.tif b.tif --size=8x12 --overwrite " + flag);
    EXPECT_EQ(json["shift"], nlohmann::json({{"down", -1.5}, {"across", -2}})) << flag;
    EXPECT_EQ(json["size"], nlohmann::json({{"rows", 8}, {"cols", 12}}));
  }
}

TEST_F(Usage, QuietSilencesTheTextButNotTheJson) {
  const Outcome quiet = run("simulate a.tif b.tif --size 8 --quiet");
  EXPECT_EQ(quiet.status, 0);
  EXPECT_EQ(quiet.out + quiet.err, "");
  EXPECT_TRUE(summary("devices --quiet").contains("cpu"));
}

TEST_F(Usage, DevicesListsWhatTheLibraryFinds) {
  const auto json = summary("devices --device cpu --threads 1 --memory 1.5GiB --overwrite");
  EXPECT_EQ(json["cpu"]["threads"], cpu_info().threads);
  EXPECT_EQ(json["gpus"].size(), list_gpus().found.size());
  EXPECT_EQ(json.contains("why_no_gpu"), list_gpus().found.empty());
  EXPECT_THAT(subpix("devices"), HasSubstr(cpu_info().instruction_set));
}

}  // namespace
}  // namespace subpix::cli
