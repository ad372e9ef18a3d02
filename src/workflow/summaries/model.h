// Tells how well a model of a field fits, and how far it can be trusted.
#pragma once

#include <string>

#include "subpix/model.h"
#include "subpix/offsets.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Returns such as "polynomial of degree 2".
[[nodiscard]] std::string model_in_words(const Model& model);

/// `wanted` is the type that the request asked for, which decides what advice can help.
void add_model(SummaryDraft& summary, const Model& model, const OffsetsSummary& offsets, ModelType wanted);

}  // namespace subpix::workflow
