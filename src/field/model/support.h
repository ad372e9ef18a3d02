// Tests a model on windows that it was not fitted to, and against chance.
#pragma once

#include <functional>

#include "field/model/footprint.h"
#include "subpix/model.h"

namespace subpix::models {

/// Gives a model's offset at a position in the reference.
using Predictor = std::function<Vector(const Vector& position)>;
/// Fits the model again to the observations at these places in Observations::kept. There is at least one.
using Refit = std::function<Predictor(std::span<const Index> training)>;

/// Holds out windows in turn, with all that share pixels with them, and predicts them from the rest of
/// `kept`.
[[nodiscard]] Support held_out(const Field& field, const Footprints& footprints,
                               std::span<const Observation> kept, const Refit& refit);

/// Throws NoAlignment unless the model is beyond chance, or the field is too small to tell and nearly all of
/// its windows are inliers.
void require_support(const Field& field, const Footprints& footprints, const Model& model);

}  // namespace subpix::models
