// Opens and checks the inputs of a request: its images, and the rasters that matching and resampling take
// besides.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"
#include "subpix/io/regrid.h"
#include "subpix/memory.h"
#include "subpix/workflow/coregister.h"

namespace subpix::workflow {

/// `name` is the image's, for a message. Throws OptionError if a file with no header is only partly
/// described.
[[nodiscard]] io::OpenOptions open_options(const ImageOptions& image, const std::string& name);
[[nodiscard]] std::unique_ptr<io::Raster> open_image(const io::Input& input, const ImageOptions& image);

/// All the bands of an image that are to be resampled.
class Picture {
 public:
  /// `opened` is `input` as open_image() gives it, and must outlive this. Without `all_bands` it is the only
  /// band.
  Picture(const io::Input& input, const io::Raster& opened, const ImageOptions& image, bool all_bands);

  [[nodiscard]] const std::vector<const io::Raster*>& bands() const { return bands_; }

  /// Returns the header of the picture once it is resampled onto `grid`.
  [[nodiscard]] io::ImageHeader header(const io::Frame& grid) const;

 private:
  std::vector<std::unique_ptr<io::Raster>> others_;
  std::vector<const io::Raster*> bands_;
};

/// How a secondary lies against a grid: it is either shifted, or on another grid.
struct GridRelation {
  Offset shift;  ///< Where the grid's first pixel lies in the secondary. It is zero with a regridding.
  std::unique_ptr<io::Regridding> regridding;
};

/// The note by which a field says that its secondary was on another grid, and on which.
inline constexpr const char* kSecondaryGridNote = "SECONDARY_GRID";

/// What opening a run's inputs has turned up.
struct OpenedInputs {
  /// It warns if only one of the two is on a map, or if the way from one to the other is doubtful.
  [[nodiscard]] GridRelation relate(const io::Frame& grid, const io::Raster& secondary);

  /// Opens the mask of an option for `grid`, from a raster on any grid or from polygons.
  [[nodiscard]] std::unique_ptr<ImageSource> open_mask(const std::string& option, const io::Input& input,
                                                       const io::Frame& grid);

  /// Opens the raster of an option, which must lie on `grid`. It gives the stored values, and not the colours
  /// of any palette.
  [[nodiscard]] std::unique_ptr<io::Raster> open_on_grid(const std::string& option, const io::Input& input,
                                                         const io::Frame& grid);

  std::vector<io::Frame> frames;
  std::vector<std::string> warnings;
  /// The options whose inputs were brought to the reference's grid, and what each came from.
  std::vector<std::pair<std::string, std::string>> regridded;
};

/// Two images, and the secondary on a grid that is the reference's but for a shift.
struct OpenedPair {
  /// Returns the image to match against the reference.
  [[nodiscard]] const ImageSource& matched() const { return regridded ? *regridded : *secondary; }
  /// Returns what the secondary's product says of that image, or null if it says nothing.
  [[nodiscard]] std::shared_ptr<const Swath> matched_swath() const {
    return regridded ? nullptr : secondary->frame().swath;
  }

  std::unique_ptr<io::Raster> reference;
  std::unique_ptr<io::Raster> secondary;
  GridRelation relation;
  std::unique_ptr<ImageSource> regridded;  ///< This is null unless the secondary is on another grid.
  Offset matched_shift;                    ///< Where the reference's first pixel lies in matched().
};

/// With `hide_fill`, a secondary that must be resampled first loses the constant fill around its scene.
[[nodiscard]] OpenedPair open_pair(const ImagePair& images, bool hide_fill, OpenedInputs& inputs);

/// Sets aside the memory of a field that is to be read whole. A raster of offsets is streamed, and costs
/// nothing.
void reserve_field(MemoryBudget& budget, const io::Input& input);

/// Calls `open`, and rethrows any InputError as the fault of this option.
void with_option_context(const std::string& option, const std::function<void()>& open);

struct MatchingInputs : OpenedInputs {
  OpenedPair pair;
  /// Each of these three is null unless the request names it.
  std::unique_ptr<ImageSource> mask;
  std::unique_ptr<OffsetSource> prior;
  std::unique_ptr<OffsetSource> search;
};

/// It also sets the origin shift of the request's options.
[[nodiscard]] MatchingInputs open_matching(MatchingRequest& matching, const ImagePair& images);

[[nodiscard]] io::FieldHeader field_header(const OffsetsPlan& plan, MatchingRequest matching,
                                           const ImagePair& images, const OpenedPair& pair);

/// Reads a table of weights into the kernel's options, unless `table` is empty.
void read_sinc_table(const io::Input& table, KernelOptions& kernel, OpenedInputs& inputs);

struct InterpolationInputs {
  ResampleOptions options;
  std::unique_ptr<ImageSource> doppler;  ///< This is null unless the request names a raster.
};

/// Completes the request's options with its table, its carrier and its flattening.
[[nodiscard]] InterpolationInputs open_interpolation(const InterpolationRequest& request,
                                                     const io::Raster& secondary, OpenedInputs& inputs);

}  // namespace subpix::workflow
