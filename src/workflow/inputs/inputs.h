// Opens and checks the inputs of a request: its images, and the rasters that matching and resampling take
// besides.
#pragma once

#include <cstdint>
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
  std::string paired_by{};  ///< This is the value of kPairedByNote, or empty if a field needs no such note.
};

/// Which georeferencing may relate a secondary to a grid.
enum class Georeferencing : std::uint8_t { any, maps_only, ignored };

/// The note by which a field says that its secondary was on another grid, and on which.
inline constexpr const char* kSecondaryGridNote = "SECONDARY_GRID";

/// The note by which a field says what its origin shift came from, unless that was two maps or nothing. It is
/// io::related_by(), or kPairedByPixels if georeferencing was ignored. Release 0.1.0 wrote no such note, and
/// left the shift between control points in its offsets.
inline constexpr const char* kPairedByNote = "PAIRED_BY";
inline constexpr const char* kPairedByPixels = "pixels";

/// Returns the value of a field's note, or an empty string if it has none of that name.
[[nodiscard]] std::string note_of(const io::FieldHeader& header, const std::string& name);

/// What opening a run's inputs has turned up.
struct OpenedInputs {
  /// It warns if only one of the two is on a map, or if the way from one to the other is doubtful.
  [[nodiscard]] GridRelation relate(const io::Frame& grid, const io::Raster& secondary, Georeferencing used);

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
  /// These are the request's options, with the origin shift set and left out of the prior.
  OffsetsOptions options;
  /// Each of these three is null unless the request names it.
  std::unique_ptr<ImageSource> mask;
  std::unique_ptr<OffsetSource> prior;
  std::unique_ptr<OffsetSource> search;
};

[[nodiscard]] MatchingInputs open_matching(const MatchingRequest& matching, const ImagePair& images);

/// Returns the expected motion, from a prior that the user gave as two numbers. Unless both images are on a
/// map, those lead from pixel to pixel, and so include the difference of the origins.
[[nodiscard]] Offset prior_motion(Offset prior, const OpenedPair& pair);

/// Opens a field or a raster of offsets as the expected motion. The result is valid while `pair`'s images are
/// open.
[[nodiscard]] std::unique_ptr<OffsetSource> open_prior(const io::Input& input, const OpenedPair& pair);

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
