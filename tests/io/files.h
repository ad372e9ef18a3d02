// Makes raster files with GDAL, and reads them back through the library.
#pragma once

#include <gmock/gmock.h>

#include <complex>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <gdal_priv.h>
#include "io/gdal_support.h"
#include "subpix/io/field_file.h"
#include "subpix/io/raster.h"

namespace subpix::io {

using Value = std::complex<double>;
using Values = std::vector<Value>;
using Pattern = std::function<Value(int band, Index row, Index col)>;
using Words = std::vector<std::string>;

/// Whole numbers from 0 to 250, which every sample type holds. They barely compress.
Value texture(int band, Index row, Index col);

/// Returns what `pattern` gives over `area` in a real or a complex band.
Values expected(const Pattern& pattern, int band, const Rect& area, bool complex = false);

Dataset in_memory(Size size, GDALDataType type, int bands = 1, const Pattern& pattern = texture);

/// Reads into rows that are `padding` samples longer than needed, and checks that those stay untouched.
Values read_values(const ImageSource& source, const Rect& area, Index padding = 0);
Values read_values(const ImageSource& source);

OpenOptions with_band(int band);

/// Returns the message of the InputError that `action` must throw: one line, with nothing printed.
std::string refusal(const std::function<void()>& action);

/// A field whose every value says where it came from.
Field numbered_field(const Grid& grid);
void write_field(const std::string& path, const FieldHeader& header, const Field& field,
                 bool overwrite = false);

/// A test with a folder of its own.
class Files : public testing::Test {
 protected:
  Files();
  ~Files() override;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] Words listing() const;

  /// These return the path that they wrote.
  std::string save(const std::string& name, const Dataset& source, const std::string& driver = "GTiff",
                   const Words& options = {});
  std::string save_bytes(const std::string& name, std::string_view bytes);

 private:
  std::filesystem::path folder_;
};

}  // namespace subpix::io
