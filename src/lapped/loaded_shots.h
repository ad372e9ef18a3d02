// Shots of one size, brought to a back end a strip at a time.
#pragma once

#include "lapped/session.h"

namespace subpix::lapped {

/// Returns the shots' size. Throws InputError unless each is a valid shot, and all have that size.
Size check_shots(std::span<const Shot> shots);

[[nodiscard]] std::vector<const ImageSource*> bands_of(std::span<const Shot> shots);

class LoadedShots {
 public:
  /// The images stay whole on the back end if they fit in half of its memory, or if `whole` says so.
  LoadedShots(Workspace& workspace, std::span<const Shot> shots, bool whole = false);

  [[nodiscard]] Workspace& workspace() const { return workspace_; }
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] Size tiles() const { return tile_grid(size_); }
  [[nodiscard]] bool whole() const { return whole_; }

  void set_kernels(int shot, const std::optional<KernelGrid>& kernels);

  /// Makes the views serve tiles whose centres lie between these rows, at least.
  void cover(double top, double bottom);

  /// Returns the even number of rows of tiles in a strip, if each tile needs `tile_bytes` and costs
  /// `transforms`.
  [[nodiscard]] Index strip_rows(Index tile_bytes, Index transforms) const;

  std::vector<ShotView> views;

 private:
  Workspace& workspace_;
  std::vector<const ImageSource*> bands_;
  Size size_;
  /// The bytes for one pixel of every band, and of the luminance of each colour image.
  Index pixel_bytes_;
  bool whole_;
};

}  // namespace subpix::lapped
