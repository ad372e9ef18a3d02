// Reads a TIFF's tags straight from its file, for those that GDAL does not report.
#pragma once

#include <cpl_vsi.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::io {

/// Reads a file's fields by position. Whatever lies beyond its end reads as zeros.
class BinaryFile {
 public:
  explicit BinaryFile(const char* path) : file_(VSIFOpenL(path, "rb"), VSIFCloseL) {}

  [[nodiscard]] std::string text(std::uint64_t position, std::size_t bytes) const;
  [[nodiscard]] std::uint64_t number(std::uint64_t position, std::size_t bytes, bool big_endian) const;

 private:
  std::unique_ptr<VSILFILE, int (*)(VSILFILE*)> file_;
};

/// One directory of a TIFF structure, such as a whole file or its EXIF.
class TiffTags {
 public:
  /// The structure begins at `start`. `directory` counts from there, and 0 stands for the first. The file
  /// must outlive this.
  explicit TiffTags(const BinaryFile& file, std::uint64_t start = 0, std::uint64_t directory = 0);

  [[nodiscard]] std::uint64_t directory() const { return directory_; }
  /// Returns a tag's values. There are none if it is absent, holds no numbers, or holds over a million.
  [[nodiscard]] std::vector<double> numbers(int tag) const;
  /// Returns a tag's first value, or 0 unless that is from 0 to below 2^31.
  [[nodiscard]] Index whole(int tag) const;

 private:
  [[nodiscard]] std::uint64_t number(std::uint64_t position, std::size_t bytes) const;

  const BinaryFile* file_;
  std::uint64_t start_;
  bool big_endian_;
  std::size_t word_;  ///< The bytes of a count or of a position.
  std::uint64_t directory_;
  std::map<std::uint64_t, std::uint64_t> entries_;  ///< Where each tag's entry lies.
};

}  // namespace subpix::io
