// Shows a job some rows of an image, so that code which knows nothing of bursts can work on one.
#pragma once

#include <span>

#include "subpix/bursts/swath.h"

namespace subpix::bursts {

class BurstView final : public ImageSource {
 public:
  /// Shows `rows` rows of `source` from `top`. If bursts are given, the source must be complex, and every
  /// sample that is not a valid one of theirs is missing. The source and the bursts must outlive the view.
  BurstView(const ImageSource& source, Index top, Index rows, std::span<const Burst> bursts = {});

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  void read(const Rect& area, void* out, Index row_bytes) const override;
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return source_.rows_at_once(); }

 private:
  [[nodiscard]] ColumnSpan valid_in(Index row) const;

  const ImageSource& source_;
  Index top_;
  std::span<const Burst> bursts_;
  ImageInfo info_;
};

}  // namespace subpix::bursts
