// Uncompressed files, read by position straight into the caller's buffer. Threads share nothing but the
// descriptor, so there is no lock.
#pragma once

#include <cstddef>
#include <memory>

#include "io/raster/file_layout.h"
#include "subpix/image.h"

namespace subpix::io {

class DirectSource final : public ImageSource {
 public:
  /// Shares the descriptor of `sibling`, if that is another band of the same file. Throws InputError if the
  /// file cannot be opened.
  DirectSource(FileLayout layout, const ImageInfo& info, const DirectSource* sibling = nullptr);

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  void read(const Rect& area, void* out, Index row_bytes) const override;

 private:
  struct File;

  /// Calls `visit(position, destination, samples)` for each row of each block's part of `area`.
  template <class Visit>
  void for_each_run(const Rect& area, std::byte* out, Index row_bytes, Visit visit) const;

  void read_in_place(const Rect& area, std::byte* out, Index row_bytes) const;
  void read_converting(const Rect& area, std::byte* out, Index row_bytes) const;

  FileLayout layout_;
  ImageInfo info_;
  std::shared_ptr<const File> file_;
};

}  // namespace subpix::io
