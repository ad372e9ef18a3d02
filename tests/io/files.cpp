#include "io/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace subpix::io {

Value texture(int band, Index row, Index col) {
  std::uint64_t bits = (row * 1000003 + col) * 16 + band;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return {static_cast<double>((bits >> 20) % 251), static_cast<double>((bits >> 40) % 251)};
}

Values expected(const Pattern& pattern, int band, const Rect& area, bool complex) {
  Values values;
  for (Index row = area.row; row < area.end_row(); ++row) {
    for (Index col = area.col; col < area.end_col(); ++col) {
      const Value value = pattern(band, row, col);
      values.push_back(complex ? value : value.real());
    }
  }
  return values;
}

Dataset in_memory(Size size, GDALDataType type, int bands, const Pattern& pattern) {
  register_drivers();
  Dataset dataset(
      GetGDALDriverManager()->GetDriverByName("MEM")->Create("", size.cols, size.rows, bands, type, nullptr));
  for (int band = 1; band <= bands; ++band) {
    Values values = expected(pattern, band, {0, 0, size.rows, size.cols}, true);
    EXPECT_EQ(dataset->GetRasterBand(band)->RasterIO(GF_Write, 0, 0, size.cols, size.rows, values.data(),
                                                     size.cols, size.rows, GDT_CFloat64, 0, 0, nullptr),
              CE_None);
  }
  return dataset;
}

Values read_values(const ImageSource& source, const Rect& area, Index padding) {
  constexpr char kUntouched = 0x5a;
  const Index bytes = sample_bytes(source.info().type);
  const Index row_bytes = (area.cols + padding) * bytes;
  std::vector<char> buffer(area.rows * row_bytes, kUntouched);
  source.read(area, buffer.data(), row_bytes);

  Values values(area.area());
  for (Index y = 0; y < area.rows; ++y) {
    const char* row = &buffer[y * row_bytes];
    GDALCopyWords64(row, gdal_type(source.info().type), bytes, &values[y * area.cols], GDT_CFloat64,
                    sizeof(Value), area.cols);
    EXPECT_EQ(std::count(row + area.cols * bytes, row + row_bytes, kUntouched), padding * bytes);
  }
  return values;
}

Values read_values(const ImageSource& source) {
  return read_values(source, {0, 0, source.info().size.rows, source.info().size.cols});
}

OpenOptions with_band(int band) {
  OpenOptions options;
  options.band = band;
  return options;
}

std::string refusal(const std::function<void()>& action) {
  std::string message;
  testing::internal::CaptureStderr();
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const InputError& error) {
    message = error.what();
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(message.find('\n'), std::string::npos);
  return message;
}

Field numbered_field(const Grid& grid) {
  Field field{grid, {}};
  for (Index k = 0; k < grid.count.area(); ++k) {
    const auto n = static_cast<float>(k);
    field.matches.push_back({n, -n, n + 0.125F, n + 0.25F, n + 0.375F, n + 0.5F, n + 0.625F,
                             static_cast<Status>(k % kStatusCount), k % 3 == 1});
  }
  return field;
}

void write_field(const std::string& path, const FieldHeader& header, const Field& field, bool overwrite) {
  FieldWriter writer(path, header, overwrite);
  writer.write(0, field.matches);
  writer.commit();
}

Files::Files() {
  std::string name = std::filesystem::temp_directory_path() / "subpix-io-XXXXXX";
  folder_ = mkdtemp(name.data());
}

Files::~Files() {
  std::filesystem::remove_all(folder_);
}

Words Files::listing() const {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string Files::save(const std::string& name, const Dataset& source, const std::string& driver,
                        const Words& options) {
  CPLStringList list;
  for (const std::string& option : options) list.AddString(option.c_str());
  const CPLConfigOptionSetter no_sidecar("GDAL_PAM_ENABLED", "NO", false);
  const Dataset copy(
      GetGDALDriverManager()
          ->GetDriverByName(driver.c_str())
          ->CreateCopy(path(name).c_str(), source.get(), FALSE, list.List(), nullptr, nullptr));
  EXPECT_TRUE(copy) << name;
  return path(name);
}

std::string Files::save_bytes(const std::string& name, std::string_view bytes) {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

}  // namespace subpix::io
