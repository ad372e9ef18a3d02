// One item of each op that merges aligned views. It is compiled as lapped/transform-inl.h is, and after it.

namespace subpix::lapped::SUBPIX_LANES {

using namespace disparity;

/// Tukey's biweight of a mean squared difference, which is 0 for NaN too.
SUBPIX_INLINE Vec biweight(const ViewStack& stack, Vec squares, int count) {
  const Vec near = positive(splat(1) - splat(1.0F / static_cast<float>(count * stack.colours)) * squares);
  return near * near;
}

/// The squared difference between 16 pixels of two layers, summed over the colours, in units of the
/// tolerance.
SUBPIX_INLINE Vec squared_gap(const ViewStack& stack, int first, int second, Index pixel, int part) {
  Vec sum = zero();
  SUBPIX_LOOP for (int c = 0; c < stack.colours; ++c) {
    const Vec gap =
        splat(stack.scale) * (load(stack.at(first, c, pixel), part) - load(stack.at(second, c, pixel), part));
    sum = sum + gap * gap;
  }
  return sum;
}

SUBPIX_STEP void process(const GuessPixels& op, Index item) {
  const ViewStack& stack = op.stack;
  const Index pixel = kTileSide * item;
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    SUBPIX_LOOP for (int plane = 0; plane < stack.cameras * stack.colours; ++plane) {
      float* values = stack.at(ViewStack::kViews, plane, pixel);
      store(splat(op.exposures[plane].gain) * load(values, part) + splat(op.exposures[plane].offset), values,
            part);
    }
    Vec guess[3] = {splat(kNan), splat(kNan), splat(kNan)};
    Vec most = zero();
    SUBPIX_LOOP for (int camera = 0; camera < stack.cameras; ++camera) {
      const int own = ViewStack::kViews + camera;
      Vec votes = zero();
      SUBPIX_LOOP for (int voter = 0; voter < stack.cameras; ++voter) {
        // One pixel varies more than the nine for which the tolerance is set.
        constexpr int kLenience = 3;
        const float voices = voter == camera && camera == op.viewpoint ? 2 * kMostCameras : 1;
        votes = votes + splat(voices) *
                            biweight(stack, squared_gap(stack, own, ViewStack::kViews + voter, pixel, part),
                                     kLenience);
      }
      // A margin settles the ties that two views always give, whatever the rounding.
      const auto better = votes > most + splat(0.01F);
      SUBPIX_EACH for (int c = 0; c < 3; ++c) guess[c] =
          choose(better, load(stack.at(own, c % stack.colours, pixel), part), guess[c]);
      most = choose(better, votes, most);
    }
    SUBPIX_EACH for (int c = 0; c < 3; ++c) {
      if (c < stack.colours) store(guess[c], stack.at(ViewStack::kGuess, c, pixel), part);
    }
  }
}

SUBPIX_STEP void process(const MergeViews& op, Index item) {
  const ViewStack& stack = op.stack;
  const Index pixel = MergeViews::kMargin * op.pitch + kTileSide * item;
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    Vec moves[3] = {zero(), zero(), zero()};
    Vec weights = splat(1e-3F);  // With no view like it, the guess stands.
    SUBPIX_LOOP for (int layer = ViewStack::kViews; layer < ViewStack::kViews + stack.cameras; ++layer) {
      Vec squares = zero();
      SUBPIX_EACH for (int k = 0; k < 9; ++k) squares =
          squares + squared_gap(stack, layer, ViewStack::kGuess,
                                pixel + 2 * ((k / 3 - 1) * op.pitch + k % 3 - 1), part);
      const Vec weight = biweight(stack, squares, 9);
      weights = weights + weight;
      SUBPIX_EACH for (int c = 0; c < 3; ++c) {
        if (c >= stack.colours) continue;
        const Vec gap =
            load(stack.at(layer, c, pixel), part) - load(stack.at(ViewStack::kGuess, c, pixel), part);
        moves[c] = moves[c] + choose(weight > zero(), weight * gap, zero());
      }
    }
    SUBPIX_EACH for (int c = 0; c < 3; ++c) {
      if (c < stack.colours)
        store(load(stack.at(ViewStack::kGuess, c, pixel), part) + moves[c] / weights,
              stack.at(ViewStack::kMerged, c, pixel), part);
    }
  }
}

}  // namespace subpix::lapped::SUBPIX_LANES
