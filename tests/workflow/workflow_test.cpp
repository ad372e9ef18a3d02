// The schema, diagnostics, and what a C++ caller sees of a workflow.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <fstream>

#include "subpix/cluster.h"
#include "subpix/memory.h"
#include "subpix/workflow/coregister.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"

namespace subpix::workflow {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

/// Gives an option a value, and returns the text that outputs would record of it.
template <class AnyRequest>
std::string recorded(const std::string& name, const Value& value) {
  AnyRequest request;
  const Schema schema = schema_of(request);
  const Option& option = *find_option(schema, name);
  option.set(value);
  return option.given().empty() ? "default" : to_string(option.value());
}

Value text(const char* letters) {
  return {std::string(letters)};
}

Value listed(std::vector<Value> items) {
  return {Value::List{std::move(items)}};
}

TEST(Options, EqualValuesAreRecordedAlikeHoweverTheyAreGiven) {
  for (const Value& value : {text("32"), text("32x32"), text("+32X32"), Value{Index{32}}, Value{32.0}})
    EXPECT_EQ(recorded<OffsetsRequest>("window", value), "32");
  EXPECT_EQ(recorded<OffsetsRequest>("window", text("64,16x32")), "16x32,64");
  EXPECT_EQ(recorded<OffsetsRequest>("step", text("32x32")), "default");
  EXPECT_EQ(recorded<OffsetsRequest>("prior", text("1.50,-2e0")), "1.5,-2");
  EXPECT_EQ(recorded<OffsetsRequest>("prior", listed({{1.5}, {Index{-2}}})), "1.5,-2");
  EXPECT_EQ(recorded<OffsetsRequest>("interval", text("1382400.0s")), "16d");
  EXPECT_EQ(recorded<OffsetsRequest>("interval", text("0.5d")), "12h");
  EXPECT_EQ(recorded<OffsetsRequest>("memory", text("1.5K")), "1536");
  EXPECT_EQ(recorded<ResampleRequest>("carrier", listed({listed({{1.0}, {2.0}}), listed({{3.0}})})), "1,2;3");
  EXPECT_EQ(recorded<StitchRequest>("time", text("4,1-1,6-8")), "4,1,6-8");
  EXPECT_EQ(recorded<StitchRequest>("sub-grid", text("0,1,2x3")), "0,1,2x3");
}

TEST(Options, ABadValueIsRefusedByItsOptionsName) {
  for (const auto& [name, value] :
       {std::pair{"sub-grid", "2x2"}, {"time", "2-1"}, {"z", "1.5"}, {"blend", "mean"}}) {
    const auto give = [option = name, given = value] { return recorded<StitchRequest>(option, text(given)); };
    EXPECT_THAT(give, ThrowsMessage<OptionError>(HasSubstr(std::string(name) + ": '" + value + "' is not")));
  }
}

template <class AnyRequest>
void expect_defaults_to_be_taken_back() {
  AnyRequest request;
  for (const Option& option : schema_of(request)) {
    if (std::holds_alternative<std::monostate>(option.default_value.content)) continue;
    option.set(option.default_value);
    if (!option.takes(Option::Type::on_off)) option.set({to_string(option.default_value)});
    EXPECT_THAT(option.given(), IsEmpty()) << option.name;
  }
}

TEST(Options, EachTakesItsOwnDefaultAsAValueAndAsText) {
  expect_defaults_to_be_taken_back<OffsetsRequest>();
  expect_defaults_to_be_taken_back<CoregisterRequest>();
  expect_defaults_to_be_taken_back<StitchRequest>();
  expect_defaults_to_be_taken_back<SimulatePairRequest>();
}

TEST(Diagnostics, OptionsAreRespeltAndFileNamesAreNot) {
  const Diagnostic exists = InputError("a`id`b`.tif: exists; `overwrite` or `band=1` helps").diagnostic();
  EXPECT_EQ(respelt(exists, as_flag), "a`id`b`.tif: exists; --overwrite or --band 1 helps");
  const Diagnostic bad = OptionError("min-peak", "needs `fill`").diagnostic();
  EXPECT_EQ(bad.code, Diagnostic::Code::bad_option);
  EXPECT_THAT(bad.options(), ElementsAre("min-peak", "fill"));
}

class WorkflowRuns : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    SimulatePairRequest pair;
    pair.reference = request.pair.reference.name = folder_ + "/a.tif";
    pair.secondary = request.pair.secondary.name = folder_ + "/b.tif";
    pair.options = {.size = {192, 192}, .shift = {1.5, -2}};
    run(pair);
    request.output = folder_ + "/field.tif";
    request.device = {Device::Kind::cpu};
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  OffsetsRequest request;

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "subpix-XXXXXX";
};

TEST_F(WorkflowRuns, GiveTheJobsNumbersAndAVerdict) {
  const SummaryOf<OffsetsSummary> summary = run(request);
  EXPECT_NEAR(summary.result.median.down, 1.5, 0.02);
  EXPECT_EQ(summary.verdict.level, report::Verdict::Level::good);
  EXPECT_THAT(summary.warnings, IsEmpty());
}

TEST_F(WorkflowRuns, CheckACallersRequestAsTheyDoACommandLine) {
  const auto attempt = [&] { run(request); };
  request.report.page = "page.tif";
  EXPECT_THAT(attempt, ThrowsMessage<OptionError>(HasSubstr("report: 'page.tif'")));
  request.report = {};
  request.overwrite = true;
  request.output = request.pair.secondary.name;
  EXPECT_THAT(attempt, ThrowsMessage<InputError>(HasSubstr("also an input")));
  request.output = {};
  EXPECT_THAT(attempt, ThrowsMessage<InputError>(HasSubstr("output: is required")));
}

TEST_F(WorkflowRuns, KeepEveryStepWithinTheRequestsThreads) {
  int most = 0;
  request.threads = 1;
  request.report.page = request.output.name + ".html";
  run(request, {.progress = [&](double /*done*/) {
        most = std::max(most, tbb::this_task_arena::max_concurrency());
        return true;
      }});
  EXPECT_EQ(most, 1);
}

TEST_F(WorkflowRuns, UseAnArrayThatHasNoName) {
  const std::vector<std::uint8_t> zeros(std::size_t{192} * 192);
  request.matching.mask.array =
      std::make_shared<io::Array>(io::Array{zeros.data(), {192, 192}, "uint8", 0, 192, 1});
  const OffsetsSummary result = run(request).result;
  EXPECT_GT(result.count(Status::masked), 0);
  EXPECT_EQ(result.count(Status::measured), 0);
}

/// Answers each request as a worker does, by opening the inputs anew.
class OneWorker final : public Cluster {
 public:
  explicit OneWorker(OffsetsRequest request) : request_(std::move(request)) {}

  [[nodiscard]] int size() const override { return 1; }
  void send(std::span<const std::string> requests) override {
    open_.assign(requests.begin(), requests.end());
  }
  [[nodiscard]] std::optional<std::string> receive() override {
    ++answered;
    const std::string message = std::move(open_.front());
    open_.pop_front();
    return answer(request_, message);
  }

  int answered = 0;

 private:
  OffsetsRequest request_;
  std::deque<std::string> open_;
};

TEST_F(WorkflowRuns, ShareASecondaryOnAnotherGridWithACluster) {
  // The secondary's pixels are said to be 0.5% larger, which moves its middle by 0.48 px.
  for (const auto& [image, pixel] :
       {std::pair{&request.pair.reference, 10.0}, {&request.pair.secondary, 10.05}}) {
    std::ofstream(image->name + ".aux.xml")
        << "<PAMDataset><GeoTransform>0," << pixel << ",0,0,0," << -pixel << "</GeoTransform></PAMDataset>";
  }
  const OffsetsSummary alone = run(request).result;
  EXPECT_NEAR(alone.median.down, 1.98, 0.1);
  request.overwrite = true;
  OneWorker worker(request);
  request.cluster = &worker;
  const OffsetsSummary shared = run(request).result;
  EXPECT_GT(worker.answered, 0);
  EXPECT_EQ(shared.windows, alone.windows);
  EXPECT_NEAR(shared.median.down, alone.median.down, 1e-4);
  EXPECT_NEAR(shared.median.across, alone.median.across, 1e-4);
}

TEST_F(WorkflowRuns, AskForTheWholeLimitWhenMemoryIsShort) {
  request.memory_limit = 1 << 10;
  try {
    run(request);
    FAIL() << "1 KiB was enough";
  } catch (const TooLittleMemory& lack) {
    EXPECT_EQ(lack.diagnostic().code, Diagnostic::Code::too_little_memory);
    EXPECT_GT(lack.shortfall(), request.memory_limit);
  }
}

TEST_F(WorkflowRuns, LeaveNothingIfCancelledAtTheFirstReport) {
  bool told = false;
  EXPECT_THROW(
      run(request, {[](double) { return false; }, [&](const Leftovers& left) { told = !left.resumable; }}),
      Cancelled);
  EXPECT_TRUE(told);
  EXPECT_FALSE(std::filesystem::exists(request.output.name + ".subpix-partial"));
}

}  // namespace
}  // namespace subpix::workflow
