#include "report/codec.h"

#include <fmt/format.h>

#include <array>

#include <gdal_priv.h>
#include "io/gdal_support.h"

namespace subpix::report {
namespace {

std::string compress_picture(const char* format, const char* option, Size size, Planes planes) {
  io::register_drivers();
  const io::GdalWriting writing;
  GDALDriver* driver = GetGDALDriverManager()->GetDriverByName(format);
  if (driver == nullptr)
    throw Error(fmt::format("this GDAL lacks the {} driver, which reports need", format));
  const io::Dataset pixels(GetGDALDriverManager()->GetDriverByName("MEM")->Create(
      "", size.cols, size.rows, static_cast<int>(planes.size()), GDT_Byte, nullptr));
  writing.errors.check<Error>(format, "cannot be made", pixels ? CE_None : CE_Failure);
  int band = 0;
  for (const std::vector<std::uint8_t>& plane : planes) {
    writing.errors.check<Error>(
        format, "cannot be made",
        pixels->GetRasterBand(++band)->RasterIO(GF_Write, 0, 0, size.cols, size.rows,
                                                const_cast<std::uint8_t*>(plane.data()), size.cols, size.rows,
                                                GDT_Byte, 0, 0, nullptr));
  }
  const std::string name = fmt::format("/vsimem/subpix-{}", fmt::ptr(pixels.get()));
  std::array<const char*, 2> options{option, nullptr};
  io::Dataset(driver->CreateCopy(name.c_str(), pixels.get(), TRUE, const_cast<char**>(options.data()),
                                 nullptr, nullptr))
      .reset();
  vsi_l_offset length = 0;
  const io::GdalText bytes(reinterpret_cast<char*>(VSIGetMemFileBuffer(name.c_str(), &length, TRUE)));
  writing.errors.check<Error>(format, "cannot be made", bytes ? CE_None : CE_Failure);
  return {bytes.get(), static_cast<std::size_t>(length)};
}

}  // namespace

std::string jpeg(Size size, Planes planes) {
  return compress_picture("JPEG", "QUALITY=85", size, planes);
}

std::string png(Size size, Planes planes) {
  return compress_picture("PNG", nullptr, size, planes);
}

std::string png_mask(Size size, const std::vector<std::uint8_t>& mask) {
  return compress_picture("PNG", "NBITS=1", size, {&mask, 1});
}

std::string base64(std::span<const std::byte> bytes) {
  return io::GdalText(
             CPLBase64Encode(static_cast<int>(bytes.size()), reinterpret_cast<const GByte*>(bytes.data())))
      .get();
}

}  // namespace subpix::report
