// What a TIFF's description says of its pages: OME-XML, or ImageJ's lines.
#include <tiffio.h>

#include <cmath>
#include <memory>

#include "fuzz/targets.h"
#include "io/scan/tile_files.h"

namespace subpix::fuzz {
namespace {

constexpr Index kPages = 12;

void check_pixel_size(const std::optional<io::PixelSize>& size) {
  promise(!size || (size->down > 0 && size->across > 0 && std::isfinite(size->down) &&
                    std::isfinite(size->across)),
          "a pixel size is finite and above 0");
}

/// The files that the XML names are left alone.
void read_ome(std::string_view xml) {
  const auto document = io::parse_ome(xml, "a.tif", xml.size() % 2 == 0);
  if (!document) throw InputError("holds no OME-XML");
  for (const io::OmeImage& image : document->images) {
    check_pixel_size(image.pixel_size);
    for (const io::Slice slice : {io::Slice{}, io::Slice{image.depths - 1, image.times - 1}}) {
      const auto run = image.find(slice, image.pages - 1);
      promise(!run || run->first_page >= 0, "a plane's page is counted from 0");
      promise((image.position(slice) == nullptr) == image.positions.empty(),
              "any position serves every slice");
    }
  }
  (void)io::images_in({"a.tif", io::ome_uuid(xml), std::make_shared<io::OmeDocument>(*document)});
}

std::string tiff_with(const std::string& description) {
  std::string path = save("stack.tif", "");
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpen(path.c_str(), "w"), TIFFClose);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  for (Index page = 0; page < kPages; ++page) {
    for (const int tag : {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_PHOTOMETRIC})
      TIFFSetField(tiff.get(), tag, 1);
    for (const int tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION}) TIFFSetField(tiff.get(), tag, 2.0);
    TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 8);
    char pixel = 0;
    TIFFWriteScanline(tiff.get(), &pixel, 0, 0);
    TIFFWriteDirectory(tiff.get());
  }
  return path;
}

void read_imagej(std::string_view description) {
  io::TileFiles files;
  const io::FileDescription file = files.describe(tiff_with(std::string(description)));
  const io::Stack last = files.stack(file, {}, {file.plain.depths - 1, file.plain.times - 1});
  promise(!last.pages.empty() && last.pages.back().index < kPages, "a slice's pages are in the file");
  check_pixel_size(last.pixel_size);
}

}  // namespace

void ome(std::string_view input) {
  // Without XML, a description names no other file.
  if (input.starts_with("ImageJ=") && input.find('<') == std::string_view::npos) return read_imagej(input);
  read_ome(input);
}

}  // namespace subpix::fuzz
