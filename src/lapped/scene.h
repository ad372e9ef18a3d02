// Shots of one size, brought to a back end a strip at a time.
#pragma once

#include "lapped/session.h"

namespace subpix::lapped {

/// Throws InputError unless each is a shot, and all have the size that is returned.
Size check_shots(std::span<const Shot> shots);

[[nodiscard]] std::vector<const ImageSource*> bands_of(std::span<const Shot> shots);

class Scene {
 public:
  /// The images stay whole on the back end if they fit in half of its memory, or if `whole` says so.
  Scene(Workspace& workspace, std::span<const Shot> shots, bool whole = false);

  [[nodiscard]] Workspace& workspace() const { return workspace_; }
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] Size tiles() const { return tile_grid(size_); }
  [[nodiscard]] bool whole() const { return whole_; }

  void set_kernels(int shot, const std::optional<KernelGrid>& kernels);

  /// Makes the views serve tiles whose centres lie between these rows, at least.
  void cover(double top, double bottom);

  /// Rows of tiles for one strip, if each tile needs these bytes, and costs this many transforms. An even
  /// number.
  [[nodiscard]] Index strip_rows(Index tile_bytes, Index transforms) const;

  std::vector<View> views;

 private:
  Workspace& workspace_;
  std::vector<const ImageSource*> bands_;
  Size size_;
  Index pixel_bytes_;  ///< Of every band, and the luminance of each colour image.
  bool whole_;
};

}  // namespace subpix::lapped
