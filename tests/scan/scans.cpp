#include "scan/scans.h"

#include <tiffio.h>

#include <fstream>
#include <iterator>

namespace subpix::io {
namespace {

void write_page(TIFF* file, Size size, int mark, bool compressed) {
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(size.rows));
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(size.cols));
  TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 16);
  TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, 4);
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(file, TIFFTAG_COMPRESSION, compressed ? COMPRESSION_LZW : COMPRESSION_NONE);
  std::vector<std::uint16_t> row(size.cols, mark);
  for (Index y = 0; y < size.rows; ++y) ASSERT_EQ(TIFFWriteScanline(file, row.data(), y), 1);
  ASSERT_EQ(TIFFWriteDirectory(file), 1);
}

}  // namespace

Numbers marks(const ScanFiles& scan, int channel) {
  Numbers found;
  for (Index k = 0; k < std::ssize(scan.tiles); ++k) {
    found.push_back(static_cast<int>(read_values(*scan.reader(channel)(k))[0].real()));
  }
  return found;
}

Numbers marks_by_cell(const ScanFiles& scan, Size grid) {
  const Numbers in_order = marks(scan);
  Numbers found(grid.area(), -1);
  for (std::size_t k = 0; k < in_order.size(); ++k) {
    found.at(scan.tiles[k].cell.value().row * grid.cols + scan.tiles[k].cell->col) = in_order[k];
  }
  return found;
}

std::vector<Point> stages(const ScanFiles& scan) {
  std::vector<Point> found;
  found.reserve(scan.tiles.size());
  for (const Tile& tile : scan.tiles) found.push_back(tile.stage.value());
  return found;
}

std::string contents(const std::string& file) {
  std::ifstream in(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

std::string Scans::tiff(const std::string& name, const Numbers& pages, const TiffStyle& style) {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  TIFF* file = TIFFOpen(path(name).c_str(), "w");
  if (!style.description.empty()) TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, style.description.c_str());
  if (style.resolution > 0) {
    TIFFSetField(file, TIFFTAG_XRESOLUTION, style.resolution);
    TIFFSetField(file, TIFFTAG_YRESOLUTION, style.resolution);
  }
  for (const int mark : pages) write_page(file, {6, 8}, mark, style.compressed);
  if (style.thumbnail) write_page(file, {3, 4}, 0, false);
  TIFFClose(file);
  return path(name);
}

ScanFiles Scans::listed(std::string_view text, const ScanOptions& options) {
  return open_scan(save_bytes("layout.txt", text), options);
}

std::string Scans::refused(std::string_view text, const ScanOptions& options) {
  return refusal([&] { listed(text, options); });
}

std::string Scans::refused_file(const std::string& name, const ScanOptions& options) {
  return refusal([&] { (void)open_scan(path(name), options); });
}

}  // namespace subpix::io
