// GAMMA's images and their .par files.
#include <fmt/format.h>

#include "io/files.h"
#include "io/formats/gamma.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Returns the .par of an image with two rows of one sample.
std::string par_text(std::string_view format, int line_header = 0, std::string_view end = "\n") {
  return fmt::format(
      "Gamma Interferometric SAR Processor (ISP) - Image Parameter File{0}{0}"
      "title:     s1a-iw1 range_samples: 9{0}date:      2009 9 20 22 2 31.6100{0}"
      "line_header_size:                  {1}{0}range_samples:                  1{0}"
      "azimuth_lines:\t2{0}image_format:               {2}{0}range_pixel_spacing:  0.909403   m{0}",
      end, line_header, format);
}

class Gamma : public Files {
 protected:
  std::string save_image(std::string_view format, std::string_view bytes) {
    save_bytes("a.slc.par", par_text(format));
    return save_bytes("a.slc", bytes);
  }
  static std::string refusal_to_open(const std::string& name, const OpenOptions& options = {}) {
    return refusal([&] { (void)open_raster(name, options); });
  }
};

TEST_F(Gamma, EveryFormatIsBigEndianByEitherName) {
  struct Case {
    const char* format;
    SampleType type;
    std::string first, second;
    Values values;
  };
  const std::vector<Case> cases = {
      {"FCOMPLEX",
       SampleType::complex64,
       "\x3f\xc0\0\0\xc0\0\0\0"s,
       "\0\0\0\0\x40\x40\0\0"s,
       {{1.5, -2}, {0, 3}}},
      {"SCOMPLEX", SampleType::complex_int16, "\x01\x02\xff\xfe"s, "\0\x05\x01\0"s, {{258, -2}, {5, 256}}},
      {"FLOAT", SampleType::float32, "\x3f\xc0\0\0"s, "\xc0\0\0\0"s, {1.5, -2}},
      {"SHORT", SampleType::int16, "\x01\x02"s, "\xff\xfe"s, {258, -2}},
      {"BYTE", SampleType::uint8, "\x07"s, "\xfe"s, {7, 254}}};
  for (const Case& image : cases) {
    for (const int line_header : {0, 3}) {
      const std::string junk(line_header, 'x');
      const std::string data =
          save_bytes("a.slc", fmt::format("{0}{1}{0}{2}", junk, image.first, image.second));
      const std::string par =
          save_bytes("a.slc.par", par_text(image.format, line_header, line_header > 0 ? "\r\n" : "\n"));
      for (const std::string& name : {data, par}) {
        const auto raster = open_raster(name);
        EXPECT_EQ(raster->info().size, (Size{2, 1}));
        EXPECT_EQ(raster->info().type, image.type);
        EXPECT_EQ(read_values(*raster), image.values) << image.format;
        EXPECT_THAT(raster->frame().files, ElementsAre(data, par));
        EXPECT_EQ(read_values(*open_bands(name).at(0)), image.values);
      }
    }
  }
}

TEST_F(Gamma, ZeroIsMissingUnlessToldOtherwise) {
  const std::string data = save_image("BYTE", "ab");
  EXPECT_EQ(open_raster(data)->info().no_data, 0);
  EXPECT_EQ(open_raster(data, {.no_data = 7})->info().no_data, 7);
  EXPECT_EQ(open_raster(data, {.masks = false})->info().no_data, std::nullopt);
}

TEST_F(Gamma, SamplesMayLookLikeASignature) {
  EXPECT_THAT(read_values(*open_raster(save_image("SHORT", "\xff\xd8\xff\xe0"))), ElementsAre(-40.0, -32.0));
}

TEST_F(Gamma, DataThatDoesNotFitIsRefused) {
  const std::string data = save_image("SHORT", "abcd");
  const auto raster = open_raster(data);
  EXPECT_THAT(refusal_to_open(data, with_band(2)), HasSubstr("no band 2"));
  fs::resize_file(data, 3);
  EXPECT_THAT(refusal([&] { read_values(*raster); }), HasSubstr("truncated"));
  EXPECT_THAT(refusal_to_open(data),
              AllOf(HasSubstr("truncated: has 3 bytes"), HasSubstr("2x1 samples of SHORT")));
  fs::resize_file(data, 8);
  EXPECT_THAT(refusal_to_open(data + ".par"), HasSubstr("too long: has 8 bytes"));
  fs::remove(data);
  EXPECT_EQ(refusal_to_open(data + ".par"), data + ": cannot be opened: No such file or directory");
}

TEST_F(Gamma, AParLeftBesideAConvertedImageIsIgnored) {
  for (const auto& [name, driver] : {std::pair{"a.tif", "GTiff"}, std::pair{"swapped.slc", "ENVI"}}) {
    const std::string file = save(name, in_memory({2, 1}, GDT_Float32), driver);
    save_bytes(name + ".par"s, par_text("FLOAT"));
    EXPECT_EQ(read_values(*open_raster(file)), expected(texture, 1, {0, 0, 2, 1})) << name;
  }
  save_bytes("a.tif.par", "another program's");
  EXPECT_EQ(open_raster(path("a.tif"))->info().size, (Size{2, 1}));
}

TEST_F(Gamma, AHugeParIsRefused) {
  const std::string data = save_image("BYTE", "ab");
  fs::resize_file(data + ".par", Index{1} << 36);
  EXPECT_THAT(refusal_to_open(data), HasSubstr("limit of 1 MiB"));
}

TEST(GammaPars, TakeAByteOrderMarkAndNoLineHeader) {
  const GammaPar par =
      parse_gamma_par("\xEF\xBB\xBFrange_samples: 7\razimuth_lines:2147483647\rimage_format: FLOAT", "");
  EXPECT_EQ(par.size, (Size{2147483647, 7}));
  EXPECT_EQ(par.line_header_bytes, 0);
}

TEST(GammaPars, FaultsAreNamed) {
  const auto fault = [](const std::string& text) {
    return refusal([&] { (void)parse_gamma_par(text, "a.par"); });
  };
  EXPECT_THAT(fault("width: 5\nnlines: 5"), HasSubstr("a.par: has no range_samples"));
  for (const std::string value : {"", "0", "-4", "12x", "1.5", "2147483648"})
    EXPECT_THAT(fault("range_samples: " + value), HasSubstr("range_samples is '" + value + "', not a whole"));
  EXPECT_THAT(fault(par_text("FLOAT", -1)), HasSubstr("line_header_size is '-1'"));
  EXPECT_THAT(fault(par_text("DOUBLE")), HasSubstr("image_format is 'DOUBLE', not FCOMPLEX"));
  EXPECT_THAT(fault(par_text("FLOAT") + "azimuth_lines: 3"), HasSubstr("two values for azimuth_lines"));
}

}  // namespace
}  // namespace subpix::io
