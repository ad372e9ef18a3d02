// Offset fields as GeoTIFF files. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "subpix/field.h"
#include "subpix/io/output.h"
#include "subpix/io/raster.h"
#include "subpix/resample.h"

namespace subpix::io {

/// What a field file records besides the measurements.
struct FieldHeader {
  Grid grid;
  Size reference_size;
  /// The reference's place on the map. The file records that of the window centres.
  Georeference georeference;
  Offset origin_shift;  ///< See OffsetsOptions::origin_shift.
  bool filled_band = false;
  /// The inputs and options used, as names and values.
  std::vector<std::pair<std::string, std::string>> settings;
  Size secondary_size{};  ///< The secondary's size, or zero if it is unknown.
  bool coherent_band = false;
  /// The sizes that Match::window counts through. With more than one, the file has a `window` band.
  std::vector<Size> merged_windows{};
  /// The part of `origin_shift` that was measured on stable ground, and that the maps do not show.
  Offset stable_shift{};
  /// More metadata, as names and values.
  std::vector<std::pair<std::string, std::string>> notes{};
};

/// Turns what a run chose into a header's notes: "prefilter-width" becomes CHOSEN_PREFILTER_WIDTH.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> choice_notes(
    std::span<const std::pair<std::string, std::string>> choices);

/// A band computed from a field, such as a velocity.
struct DerivedBand {
  std::string name;
  std::string unit;
  std::string meaning;
  std::vector<float> values;  ///< There is one value for each window, row by row.
};

/// These two derived bands hold what stable ground took out of the offsets besides the header's
/// `stable_shift`. A field has both or neither, and they are part of its offsets' meaning.
inline constexpr const char* kSurfaceDownBand = "surface_down";
inline constexpr const char* kSurfaceAcrossBand = "surface_across";

[[nodiscard]] bool is_surface(const DerivedBand& band);

/// Writes to a temporary name beside the output's, which the file takes only in commit(). Without that call,
/// nothing is left behind and an earlier file is untouched.
class FieldWriter final : public FieldSink {
 public:
  /// Throws InputError if the file cannot be created, or exists and `overwrite` is false. The `derived`
  /// bands follow the field's own, and need names that no other band has.
  FieldWriter(const Output& output, const FieldHeader& header, bool overwrite,
              std::vector<DerivedBand> derived = {});
  ~FieldWriter() override;

  void write(Index first_row, std::span<const Match> rows) override;
  /// Adds the choices to the header's notes, as choice_notes() spells them.
  void record_choices(std::span<const std::pair<std::string, std::string>> choices) override;
  void commit();

 private:
  class Impl;
  class ToFile;
  class ToStore;
  std::unique_ptr<Impl> impl_;
};

struct FieldFile {
  FieldHeader header;
  Field field;
  std::vector<DerivedBand> derived{};
};

/// Reads a field's header and matches. Of its derived bands, it reads only the surface from stable ground.
[[nodiscard]] FieldFile read_field(const Input& input);

/// Returns the field with any surface from stable ground added back, so that only the header's
/// `origin_shift` is left out of its offsets.
[[nodiscard]] Field with_surface(FieldFile file);

/// Reads all the derived bands.
[[nodiscard]] std::vector<DerivedBand> read_derived_bands(const std::string& path);

/// Returns every band, as the file would hold them.
[[nodiscard]] std::vector<DerivedBand> all_bands(const FieldFile& file);

/// Returns where the field's cells lie, each centred on its window. The result is empty unless the reference
/// has a place.
[[nodiscard]] Georeference place_of_cells(const FieldHeader& header);

/// Returns the reference's grid, as a field file or a raster of offsets describes it.
[[nodiscard]] Frame offsets_frame(const Input& input);

/// A field file, or a raster whose two bands are down and across, ready for resampling.
class WarpFile {
 public:
  /// Throws InputError if the input is neither of those, or is a field with no offset at all.
  explicit WarpFile(const Input& input);

  /// For a field, the warp includes its origin shift and any surface from stable ground.
  [[nodiscard]] const Warp& warp() const { return warp_; }
  /// Returns a field's header, or nothing for a raster.
  [[nodiscard]] const std::optional<FieldHeader>& header() const { return header_; }
  /// Returns how many of a field's windows had no offset.
  [[nodiscard]] Index holes() const { return field_ ? field_->holes() : 0; }

 private:
  std::optional<FieldHeader> header_;
  std::optional<FieldWarp> field_;
  std::unique_ptr<ImageSource> down_;
  std::unique_ptr<ImageSource> across_;
  Warp warp_;
};

/// Opens a field file, or a raster of size `reference` whose two bands are down and across.
[[nodiscard]] std::unique_ptr<OffsetSource> open_offsets(const Input& input, Size reference);

/// Opens a raster of size `reference` for OffsetsExtras::search: one band for both axes, or down and across.
[[nodiscard]] std::unique_ptr<OffsetSource> open_search(const Input& input, Size reference);

}  // namespace subpix::io
