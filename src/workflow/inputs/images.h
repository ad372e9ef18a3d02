// Opens the images of a request.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "subpix/io/raster.h"
#include "subpix/memory.h"
#include "subpix/workflow/request.h"

namespace subpix::workflow {

/// `name` is the image's, for a message. Throws OptionError if a file with no header is only partly
/// described.
[[nodiscard]] io::OpenOptions open_options(const ImageOptions& image, const std::string& name);
[[nodiscard]] std::unique_ptr<io::Raster> open_image(const io::Input& input, const ImageOptions& image);

struct OpenedPair {
  std::unique_ptr<io::Raster> reference;
  std::unique_ptr<io::Raster> secondary;
};

[[nodiscard]] OpenedPair open_pair(const ImagePair& pair);

/// What opening a run's inputs has turned up.
struct OpenedInputs {
  /// Returns where the reference's first pixel lies in the secondary. It warns if only one of them is on a
  /// map.
  [[nodiscard]] Offset origin_shift(const io::Frame& reference, const io::Frame& secondary);

  /// Opens the raster of an option, which must lie on `grid`. It gives the stored values, and not the colours
  /// of any palette.
  [[nodiscard]] std::unique_ptr<io::Raster> open_on_grid(const std::string& option, const io::Input& input,
                                                         const io::Frame& grid);

  std::vector<io::Frame> frames;
  std::vector<std::string> warnings;
};

/// Sets aside the memory of a field that is to be read whole. A raster of offsets is streamed, and costs
/// nothing.
void reserve_field(MemoryBudget& budget, const io::Input& input);

/// Calls `open`, and rethrows any InputError as the fault of this option.
void with_option_context(const std::string& option, const std::function<void()>& open);

}  // namespace subpix::workflow
