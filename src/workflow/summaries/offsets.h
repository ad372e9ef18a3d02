// Tells how a measurement of offsets went, and what might improve it.
#pragma once

#include <string>

#include "subpix/io/field_file.h"
#include "subpix/offsets.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// The sink of a field whose windows are only counted.
class DiscardingSink final : public FieldSink {
 public:
  void write(Index /*first_row*/, std::span<const Match> /*rows*/) override {}
};

/// Returns a few words on why a window failed, or nothing for a window that was measured.
[[nodiscard]] std::string_view meaning_of(Status status);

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

}  // namespace subpix::workflow
