// Registers a tile scan, and assembles all its channels: stitch_scan LAYOUT MOSAIC
#include <subpix/error.h>
#include <subpix/io/mosaic_file.h>
#include <subpix/io/scan_files.h>
#include <subpix/stitch.h>

#include <cstdio>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 3) throw subpix::InputError("usage: stitch_scan LAYOUT MOSAIC");

  const subpix::io::ScanFiles scan = subpix::io::open_scan(argv[1]);
  const subpix::StitchResult result = subpix::StitchPlan().run(scan.tiles, scan.default_reader());

  std::vector<subpix::TileReader> channels(scan.channels.size());
  for (int channel = 0; channel < std::ssize(channels); ++channel) channels[channel] = scan.reader(channel);
  const subpix::MosaicPlan plan(scan.tiles, channels, {.integers = scan.integers, .labels = scan.labels});
  const subpix::io::MosaicHeader header{
      .channel_names = scan.channels, .rgb = scan.rgb, .channel_metadata = scan.channel_metadata};
  const auto file = subpix::io::create_mosaic(argv[2], header, /*overwrite=*/true);
  plan.run(result.positions, *file);
  file->commit();

  std::printf("%d of %zu seams were measured.\n",
              static_cast<int>(result.summary.count(subpix::SeamStatus::measured)), result.seams.size());
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
