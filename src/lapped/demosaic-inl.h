// One item of demosaicing along edges (Pekkucuksen and Altunbasak, 2010). It is compiled as transform-inl.h
// is, after view-inl.h.
//
// Green less the other colour is estimated along rows and along columns (Hamilton and Adams, 1997). Its four
// one-sided means are blended, each the more the less that difference varies on its side. Red and blue then
// follow from their differences to green, which are smooth.

namespace subpix::lapped::SUBPIX_LANES {

using enum FollowEdges::Layer;

/// Some pixels of one row of the planes.
struct MosaicRun {
  const FollowEdges& op;
  Index pixel;
  int part;

  [[nodiscard]] SUBPIX_INLINE Vec operator()(int layer, int down = 0, int across = 0) const {
    return load(op.at(layer, pixel + Index{down} * op.pitch + across), part);
  }
  SUBPIX_INLINE void set(int layer, Vec value) const { store(value, op.at(layer, pixel), part); }

  /// Green less the colour that it alternates with along one axis, at a pixel that is not green.
  [[nodiscard]] SUBPIX_INLINE Vec difference(int down, int across) const {
    const MosaicRun& at = *this;
    return splat(0.5F) * (at(kMosaic, down, across) + at(kMosaic, -down, -across) - at(kMosaic)) -
           splat(0.25F) * (at(kMosaic, 2 * down, 2 * across) + at(kMosaic, -2 * down, -2 * across));
  }

  [[nodiscard]] SUBPIX_INLINE Vec box_sum(int layer) const {
    Vec sum = zero();
    SUBPIX_LOOP for (int y = -2; y <= 2; ++y) {
      SUBPIX_EACH for (int x = -2; x <= 2; ++x) sum = sum + (*this)(layer, y, x);
    }
    return sum;
  }

  /// The blend of the differences on the four sides.
  [[nodiscard]] SUBPIX_INLINE Vec blended() const {
    const MosaicRun& at = *this;
    // The weights are relative to all sides' variation, so that no scale of intensity makes them overflow.
    const Vec all =
        at(kRowSum, 0, -2) + at(kRowSum, 0, 2) + at(kColumnSum, -2) + at(kColumnSum, 2) + splat(1e-30F);
    Vec sum = zero();
    Vec weights = zero();
    SUBPIX_EACH for (int side = 0; side < 4; ++side) {
      const int axis = side / 2;
      const int down = axis * (2 * (side % 2) - 1);
      const int across = (1 - axis) * (2 * (side % 2) - 1);
      const Vec root = all / (at(kRowSum + axis, 2 * down, 2 * across) + splat(1e-4F) * all);
      const Vec mean = splat(0.56F) * at(axis) + splat(0.35F) * at(axis, down, across) +
                       splat(0.08F) * at(axis, 2 * down, 2 * across) +
                       splat(0.01F) * at(axis, 3 * down, 3 * across);
      sum = sum + root * root * mean;
      weights = weights + root * root;
    }
    return sum / weights;
  }

  /// The difference of the colour that lies on a pixel's diagonals.
  [[nodiscard]] SUBPIX_INLINE Vec from_diagonals(int layer) const {
    const MosaicRun& at = *this;
    Vec sum = zero();
    SUBPIX_EACH for (int corner = 0; corner < 4; ++corner) {
      const int y = corner / 2 * 2 - 1;
      const int x = corner % 2 * 2 - 1;
      sum = sum + splat(10) * at(layer, y, x) - at(layer, 3 * y, x) - at(layer, y, 3 * x);
    }
    return splat(1.0F / 32) * sum;
  }
};

SUBPIX_STEP void process(const FollowEdges& op, Index item) {
  using Pass = FollowEdges::Pass;
  // These two hold green less a pixel's own colour, and less the opposite one, once the variations are
  // summed.
  constexpr int kOwn = kColumnVariation;
  constexpr int kOpposite = kRowSum;
  const ShotView& view = op.view;
  const Index pixel = kTileSide * item + Index{FollowEdges::kReach} * op.pitch;
  const int row = op.top + static_cast<int>(pixel / op.pitch);
  const int line = (row ^ view.red_row) & 1;  // This is 0 in a row that has red.
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    const MosaicRun at{op, pixel, part};
    const Vec odd = from_lanes(part, [](int lane) SUBPIX_LAMBDA { return static_cast<float>(lane & 1); });
    const auto green = odd == splat(static_cast<float>(view.red_col ^ line ^ 1));
    switch (op.pass) {
      case Pass::balance:
        at.set(kMosaic,
               careful_row(view, 0, row, static_cast<int>(pixel % op.pitch) - FollowEdges::kMargin, part) *
                   choose(green, splat(view.gain[kGreen]), splat(view.gain[2 * line])));
        break;
      case Pass::differences:
        at.set(kAlongRows, choose(green, splat(-1), splat(1)) * at.difference(0, 1));
        at.set(kAlongColumns, choose(green, splat(-1), splat(1)) * at.difference(1, 0));
        break;
      case Pass::variations:
        at.set(kRowVariation, absolute(at(kAlongRows, 0, 1) - at(kAlongRows, 0, -1)));
        at.set(kColumnVariation, absolute(at(kAlongColumns, 1) - at(kAlongColumns, -1)));
        break;
      case Pass::sums:
        at.set(kRowSum, at.box_sum(kRowVariation));
        at.set(kColumnSum, at.box_sum(kColumnVariation));
        break;
      case Pass::green:
        at.set(kOwn, at.blended());
        break;
      case Pass::opposite:
        at.set(kOpposite, at.from_diagonals(kOwn));
        break;
      case Pass::colours: {
        // Beside a green pixel lies its row's colour, and above and below it the other.
        const auto around = [&](int beside, int above) SUBPIX_LAMBDA {
          return splat(0.25F) * (at(beside, 0, -1) + at(beside, 0, 1) + at(above, -1) + at(above, 1));
        };
        const Vec level = at(kMosaic) + choose(green, zero(), at(kOwn));
        at.set(kGreen, level / splat(view.gain[kGreen]));
        at.set(2 * line,
               (level - choose(green, around(kOwn, kOpposite), at(kOwn))) / splat(view.gain[2 * line]));
        at.set(2 - 2 * line, (level - choose(green, around(kOpposite, kOwn), at(kOpposite))) /
                                 splat(view.gain[2 - 2 * line]));
        break;
      }
    }
  }
}

}  // namespace subpix::lapped::SUBPIX_LANES
