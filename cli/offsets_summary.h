// Tells how a measurement of offsets went, and what might improve it.
#pragma once

#include <string>

#include "subpix/io/field_file.h"
#include "subpix/offsets.h"
#include "summary.h"

namespace subpix::cli {

/// For a field that is only counted.
class Discard final : public FieldSink {
 public:
  void write(Index /*first_row*/, std::span<const Match> /*rows*/) override {}
};

/// In a few words; empty for a window that was measured.
[[nodiscard]] std::string_view meaning_of(Status status);

/// Adds the counts, the reasons, their hints and the verdict, and returns the same as JSON.
[[nodiscard]] Json add_windows(Summary& summary, const io::FieldHeader& header, const OffsetsSummary& result);

/// The same for a field that was read.
void add_saved_windows(Summary& summary, const io::FieldFile& file);

/// Adds what the run chose, where that is not the plain case, and returns all of it as JSON.
[[nodiscard]] Json add_choices(Summary& summary, const OffsetsChoices& choices);

/// `seconds` runs from opening the inputs to committing `output`.
[[nodiscard]] Summary summarise_offsets(const std::string& output, const io::FieldHeader& header,
                                        const OffsetsSummary& result, double seconds);

}  // namespace subpix::cli
