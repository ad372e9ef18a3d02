// Streams a raster file of any size onto another's grid: align_pair REF SEC ALIGNED
#include <subpix/coregister.h>
#include <subpix/io/image_file.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 4) throw subpix::InputError("usage: align_pair REF SEC ALIGNED");
  const auto reference = subpix::io::open_raster(argv[1]);
  const auto secondary = subpix::io::open_raster(argv[2]);

  subpix::CoregisterOptions options;
  options.offsets.origin_shift = subpix::io::origin_shift(*reference, *secondary);

  const subpix::ImageInfo info{reference->info().size, subpix::resampled_type(secondary->info().type), {}};
  subpix::io::ImageWriter writer(argv[3], {.info = info, .georeference = reference->georeference()},
                                 /*overwrite=*/true);
  const subpix::Transfer transfers[] = {{secondary.get(), &writer.band(0)}};
  const subpix::CoregisterResult result = subpix::coregister(*reference, *secondary, transfers, options);
  writer.commit();

  std::printf("The model is: %s.\n", std::string(to_string(result.model.type)).c_str());
  if (result.coherence)
    std::printf("Coherence went from %.1f to %.1f.\n", result.coherence->before, result.coherence->after);
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
