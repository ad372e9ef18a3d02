// Measures two raster files of any size, and writes the field and its report: measure_files REF SEC FIELD
#include <subpix/workflow/offsets.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 4) throw subpix::InputError("usage: measure_files REF SEC FIELD");
  subpix::workflow::OffsetsRequest request;
  request.pair.reference = argv[1];
  request.pair.secondary = argv[2];
  request.output = argv[3];
  request.report.page = request.output.name + ".html";
  request.matching.options.step = {16, 16};
  request.overwrite = true;

  const auto summary = subpix::workflow::run(request);
  for (const subpix::Diagnostic& warning : summary.warnings) std::puts(warning.message.c_str());
  const subpix::Offset median = summary.result.median;
  std::printf("The scene moved %.2f down, %.2f across.\n", median.down, median.across);
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
