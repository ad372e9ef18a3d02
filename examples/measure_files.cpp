// Streams two raster files of any size to a field file: measure_files REF SEC FIELD
#include <subpix/error.h>
#include <subpix/io/field_file.h>
#include <subpix/offsets.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 4) throw subpix::InputError("usage: measure_files REF SEC FIELD");
  const auto reference = subpix::io::open_raster(argv[1]);
  const auto secondary = subpix::io::open_raster(argv[2]);

  subpix::OffsetsOptions options;
  options.origin_shift = subpix::io::origin_shift(*reference, *secondary);
  subpix::OffsetsPlan plan(reference->info().size, options);

  const subpix::io::FieldHeader header{.grid = plan.grid(),
                                       .reference_size = reference->info().size,
                                       .georeference = reference->georeference(),
                                       .origin_shift = options.origin_shift,
                                       .settings = subpix::settings(options)};
  subpix::io::FieldWriter writer(argv[3], header, /*overwrite=*/true);
  const subpix::OffsetsSummary summary = plan.run(*reference, *secondary, writer);
  writer.commit();

  std::printf("The scene moved %.2f down, %.2f across.\n", summary.median.down, summary.median.across);
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
