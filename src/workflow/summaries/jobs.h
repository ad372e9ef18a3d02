// Puts each job's result into words: its figures, its verdict, and what might improve it.
#pragma once

#include <span>
#include <string>

#include "subpix/coregister.h"
#include "subpix/disparity.h"
#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"
#include "subpix/io/motion_file.h"
#include "subpix/io/scan_files.h"
#include "subpix/mosaic.h"
#include "subpix/stitch.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// The sink of a field whose windows are only counted.
class DiscardingSink final : public FieldSink {
 public:
  void write(Index /*first_row*/, std::span<const Match> /*rows*/) override {}
};

/// Returns a report's few words on why a window failed, or nothing for a window that was measured.
[[nodiscard]] std::string meaning_of(Status status);

/// Adds a line for each part of an origin shift: that from the images' georeferencing, and the `stable` one.
/// `fate` says what was done with them.
void add_shifts(SummaryDraft& summary, Offset whole, Offset stable, std::string_view fate);

/// Adds the counts, the reasons, their hints and the verdict, and returns the same as JSON.
[[nodiscard]] Json add_windows(SummaryDraft& summary, const io::FieldHeader& header,
                               const OffsetsSummary& result);

/// Does the same for a field that was read from a file.
void add_saved_windows(SummaryDraft& summary, const io::FieldFile& file);

/// Adds what the run chose, where that is not the plain case, and returns all of it as JSON.
[[nodiscard]] Json add_choices(SummaryDraft& summary, const OffsetsChoices& choices);

/// `seconds` runs from opening the inputs to committing `output`.
[[nodiscard]] SummaryDraft summarise_offsets(const std::string& output, const io::FieldHeader& header,
                                             const OffsetsSummary& result, double seconds);

void add_motion(SummaryDraft& summary, const Grid& grid, const io::MotionOptions& options,
                const io::MotionSummary& result);

[[nodiscard]] Json terms_as_json(const std::vector<ModelTerm>& terms);

/// Returns such as "polynomial of degree 2".
[[nodiscard]] std::string model_in_words(const Model& model);

/// `wanted` is the type that the request asked for, which decides what advice can help.
void add_model(SummaryDraft& summary, const Model& model, const OffsetsSummary& offsets, ModelType wanted);

/// Begins a summary with the image that was written.
[[nodiscard]] SummaryDraft summarise_image(const std::string& output, const io::ImageHeader& header);

/// Ends such a summary. There is a result for each band, and the first speaks for the kernel and the carrier.
void add_resampling(SummaryDraft& summary, const io::ImageHeader& header, const ResampleOptions& options,
                    std::span<const ResampleSummary> results, double seconds);

[[nodiscard]] std::string resampling_headline(const std::string& secondary, Size grid);

/// `amount` is the `share` of an aligned image that has no value, in words.
void judge_missing(report::Verdict& verdict, const std::string& amount, double share);

/// Returns such as "flipped: in the images, x grows rightward and y grows upward".
[[nodiscard]] std::string axes_in_words(const Orientation& orientation, bool staged);

void add_scan(SummaryDraft& summary, const io::ScanFiles& scan);

/// Counts the seams, describes the stage, and warns if the result is doubtful. If its positions came from
/// elsewhere, the warnings are those of what was `measured`.
void add_registration(SummaryDraft& summary, const io::ScanFiles& scan, const StitchResult& result,
                      const StitchResult* measured = nullptr);

/// Judges positions by the seams that were measured. Returns those, with the residuals of these positions.
[[nodiscard]] StitchResult add_audit(SummaryDraft& summary, const io::ScanFiles& scan,
                                     const StitchResult& measured, const std::vector<Point>& positions);

void add_mosaic(SummaryDraft& summary, const MosaicSummary& mosaic);

[[nodiscard]] SummaryDraft summarise_disparity(const std::string& output, Index cameras,
                                               const DisparityOptions& options, const DisparityResult& result,
                                               double seconds);

/// Adds the counts and the verdict for a map that was read from a file. `initial` tells whether it refined
/// another, and `filled` whether its gaps were filled.
void add_saved_cells(SummaryDraft& summary, const ImageSource& disparity, const ImageSource& confidence,
                     int step, bool initial, bool filled);

[[nodiscard]] std::string correction_headline(const std::string& image, bool sharpened, bool demosaiced);

/// `amount` is the `share` of the image that has no value, in words.
void judge_gaps(report::Verdict& verdict, const std::string& amount, double share);

}  // namespace subpix::workflow
