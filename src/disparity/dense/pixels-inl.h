// The arithmetic of each op, written once for both devices. A Vec holds kLanes pixels of a row, from `col`
// on: it is a Highway vector on the CPU, and one float on the GPU. This file follows cpu/lanes-inl.h or
// cuda/lanes.cuh.
//
// What leads to a cost must round alike on both devices. So there a product is added only through mul_add(),
// unless it is exact.

namespace subpix::dense::SUBPIX_LANES {

/// Returns `value` where `test` is a number, and otherwise 0.
SUBPIX_INLINE Vec where_present(Vec test, Vec value) {
  return choose(absolute(test) < splat(kInfinity), value, zero());
}

SUBPIX_INLINE Vec within(Vec value, Vec limit) {
  return least(most(value, zero() - limit), limit);
}

SUBPIX_INLINE void process(const Describe& op, Index row, Index col) {
  const float* own = op.image.at(row, col);
  const Vec centre = load(own);
  Vec census = zero();
  SUBPIX_FLAT
  for (int y = -2; y <= 2; ++y) {
    Vec bits = zero();
    SUBPIX_FLAT
    for (int x = -2; x <= 2; ++x) {
      if (y != 0 || x != 0)
        bits = bits + bits + choose(load(own + y * op.image.pitch + x) < centre, splat(1), zero());
    }
    census = census * splat(y == 0 ? 16 : 32) + bits;
  }
  const Vec rise = load(own + 1) - load(own - 1);
  const Vec gradient = splat(128) + rounded(within(splat(1.5F) * rise, splat(127)));
  store_word(census, where_present(rise + centre, gradient), op.signatures.at(row, col));
}

SUBPIX_INLINE void process(const Link& op, Index row, Index col) {
  const float* own = op.image.at(row, col);
  const Vec centre = load(own);
  Vec eighths[2];
  Vec jumps[2];
  SUBPIX_FLAT
  for (int axis = 0; axis < 2; ++axis) {
    const Index stride = axis == 0 ? 1 : op.image.pitch;
    const auto gap = [&](int k) SUBPIX_LAMBDA { return absolute(load(own + k * stride) - centre); };
    const auto below = [&](int k, float limit, float weight)
                           SUBPIX_LAMBDA { return choose(gap(k) < splat(limit), splat(weight), zero()); };
    eighths[axis] = below(-2, 12, 1) + below(-1, 6, 4) + below(-1, 16, 4) + below(1, 6, 16) +
                    below(1, 16, 16) + below(2, 12, 64);
    // A difference of this many grey levels halves the penalty, since depth jumps where brightness does.
    constexpr float kHalving = 5;
    const Vec jump = rounded(splat(kHalving * kJumpPenalty) / (splat(kHalving) + gap(-1)));
    jumps[axis] = choose(jump > splat(kStepPenalty), jump, splat(kStepPenalty));
  }
  store_word(eighths[0] + splat(0x1p8F) * eighths[1] + splat(0x1p16F) * jumps[0], jumps[1],
             op.links.at(row, col));
}

/// The mean square of the values within kReach pixels.
template <int kReach>
SUBPIX_INLINE Vec mean_square(const float* own, Index pitch) {
  Vec sum = zero();
  SUBPIX_FLAT
  for (int y = -kReach; y <= kReach; ++y) {
    Vec line = zero();
    SUBPIX_FLAT
    for (int x = -kReach; x <= kReach; ++x)
      line = mul_add(load(own + y * pitch + x), load(own + y * pitch + x), line);
    sum = sum + line;
  }
  return sum * splat(1.0F / ((2 * kReach + 1) * (2 * kReach + 1)));
}

SUBPIX_INLINE void process(const HighPass& op, Index row, Index col) {
  const float* own = op.image.at(row, col);
  const Index down = op.gap * op.image.pitch;
  const auto along = [&](const float* middle) SUBPIX_LAMBDA {
    return load(middle - op.gap) + load(middle + op.gap) + splat(2) * load(middle);
  };
  const Vec sum = along(own - down) + along(own + down) + splat(2) * along(own);
  store(mul_add(splat(-op.share / 16), sum, load(own)), op.detail.at(row, col));
}

SUBPIX_INLINE void process(const Equalise& op, Index row, Index col) {
  const float* own = op.detail.at(row, col);
  // The 1 is about the variance of noise, which must not be raised to the level of texture.
  store(load(own) / root(splat(1) + mean_square<2>(own, op.detail.pitch)), op.texture.at(row, col));
}

SUBPIX_INLINE void process(const CrossCheck& op, Index row, Index first) {
  constexpr Index kEdge = 3;  // The signatures of this many columns take in pixels beyond the frame.
  for (Index col = first; col < lesser(first + kLanes, op.cols); ++col) {
    float& disparity = *op.map.at(row, col);
    if (std::isnan(disparity)) continue;
    const Index match = col - static_cast<Index>(std::rint(disparity));
    if (match < kEdge || match >= op.cols - kEdge || *op.claims.at(row, col) > *op.bids.at(row, match))
      disparity = kNan;
  }
}

/// The cubic B-spline's weights for 4 pixels. It blurs, but unlike an interpolating kernel it does so alike
/// at every fraction, and so draws no disparity toward whole pixels.
struct Spline {
  SUBPIX_INLINE explicit Spline(Vec f) {
    const Vec g = splat(1) - f;
    of[0] = g * g * g * splat(1.0F / 6);
    of[1] = splat(2.0F / 3) - f * f * (splat(1) - splat(0.5F) * f);
    of[3] = f * f * f * splat(1.0F / 6);
    of[2] = splat(1) - of[0] - of[1] - of[3];
  }

  Vec of[4];
};

/// Samples the other view at these shifts from the lanes' own pixels.
SUBPIX_INLINE Vec sample_other(const Compare& op, const float* own, Vec down, Vec across) {
  const Vec top = floored(down);
  const Vec left = floored(across);
  const Indices places = indices(top, op.other.pitch, left + lane_numbers());
  const Spline x(across - left);
  const auto along_row = [&](int y) SUBPIX_LAMBDA {
    Vec sum = zero();
    SUBPIX_FLAT
    for (int k = 0; k < 4; ++k) sum = sum + x.of[k] * gather(own + y * op.other.pitch + k - 1, places);
    return sum;
  };
  if (op.down == 0) return along_row(0);
  const Spline y(down - top);
  Vec sum = zero();
  for (int k = 0; k < 4; ++k) sum = sum + y.of[k] * along_row(k - 1);
  return sum;
}

/// The reference's value, and its gradient along the other camera's offset. The other view's gradient would
/// share noise with its value, and so draw a blank surface toward half pixels.
struct Sample {
  Vec value;
  Vec slope;
};

/// Samples through the same spline, whose weights are known where there is no shift.
SUBPIX_INLINE Sample sample_reference(const Compare& op, const float* own) {
  const auto along_row = [&](const float* middle) SUBPIX_LAMBDA {
    return Sample{(load(middle - 1) + splat(4) * load(middle) + load(middle + 1)) * splat(1.0F / 6),
                  (load(middle + 1) - load(middle - 1)) * splat(op.across / 2)};
  };
  const Sample middle = along_row(own);
  if (op.down == 0) return middle;
  const Sample above = along_row(own - op.reference.pitch);
  const Sample below = along_row(own + op.reference.pitch);
  return {(above.value + splat(4) * middle.value + below.value) * splat(1.0F / 6),
          (above.slope + splat(4) * middle.slope + below.slope) * splat(1.0F / 6) +
              (below.value - above.value) * splat(op.down / 2)};
}

/// Whether a place lies within an axis of this many pixels, and `margin` from its ends. NaN does not.
SUBPIX_INLINE auto inside(Vec place, Index pixels, float margin = 0) {
  return both(place > splat(margin - 0.5F), place < splat(static_cast<float>(pixels) - 0.5F - margin));
}

/// Whether a pixel and its match are both clear of the edges that it moves toward. A texture is distorted
/// there, by what its filters took from beyond the frame.
SUBPIX_INLINE auto in_both(Vec place, Vec shift, float offset, Index pixels) {
  const float margin = offset == 0 ? 0 : 2;
  return both(inside(place, pixels, margin), inside(place + shift, pixels, margin));
}

SUBPIX_INLINE void process(const Compare& op, Index row, Index col) {
  const Vec disparity = load(op.map.at(row, col));
  const Vec down = splat(-op.down) * disparity;
  const Vec across = splat(-op.across) * disparity;
  const auto seen =
      both(in_both(splat(static_cast<float>(row)), down, op.down, op.size.rows),
           in_both(splat(static_cast<float>(col)) + lane_numbers(), across, op.across, op.size.cols));
  // A lane that sees nothing still loads, so it takes the nearest pixel that is sure to be there.
  const Vec idle_down = splat(static_cast<float>(clamped<Index>(row, 0, op.size.rows - 1) - row));
  const Vec other =
      sample_other(op, op.other.at(row, col), choose(seen, down, idle_down), choose(seen, across, zero()));
  const Sample own = sample_reference(op, op.reference.at(row, col));
  const Vec residual = choose(seen, other - own.value, splat(kNan));
  store(where_present(residual, residual), op.residual.at(row, col));
  store(where_present(residual, own.slope), op.slope.at(row, col));
}

SUBPIX_INLINE void process(const Vote& op, Index row, Index col) {
  constexpr float kLeastVariance = 0.05F;
  constexpr float kInertia = 0.05F;  // A pixel with no gradient votes to stay, with this weight.
  const float* residual = op.residual.at(row, col);
  const Vec slope = load(op.slope.at(row, col));
  const Vec trust = slope / (splat(kLeastVariance) + mean_square<1>(residual, op.residual.pitch));
  const Vec weight = trust * slope + splat(op.first ? kInertia : 0);
  const Vec change = within(trust * load(residual), weight);  // The gradient holds for a pixel at most.
  store(op.first ? weight : weight + load(op.weight.at(row, col)), op.weight.at(row, col));
  store(op.first ? change : change + load(op.change.at(row, col)), op.change.at(row, col));
}

/// How much a pixel `k` steps away counts in a plane, and by how much its disparity is greater. Both are 0
/// for a pixel of another surface, or with no disparity.
struct Kinship {
  SUBPIX_INLINE Kinship(const Guide& guide, const float* pixel, const float* map, Index stride, int k) {
    const float reach = guide.near + guide.steepest * static_cast<float>(k < 0 ? -k : k);
    const Vec gap = load(pixel + k * stride) - load(pixel);
    const Vec own = load(map + k * stride) - load(map);
    const Vec like = splat(1) - own * own * splat(1 / (reach * reach));
    weight =
        choose(like > zero(), like * reciprocal(splat(guide.halving * guide.halving) + gap * gap), zero());
    rise = choose(like > zero(), own, zero());
  }

  Vec weight;
  Vec rise;
};

SUBPIX_INLINE void process(const SumRows& op, Index row, Index col) {
  Vec one = zero(), x = zero(), xx = zero(), d = zero(), dx = zero();
  SUBPIX_FLAT
  for (int k = -kPlaneReach; k <= kPlaneReach; ++k) {
    if (k < -op.guide.reach || k > op.guide.reach) continue;
    const Kinship kin(op.guide, op.guide.image.at(row, col), op.map.at(row, col), 1, k);
    const Vec place = splat(static_cast<float>(k));
    const Vec weight = kin.weight * load(op.weight.at(row, col) + k);
    const Vec vote = kin.weight * load(op.change.at(row, col) + k) + weight * kin.rise;
    one = one + weight;
    x = x + weight * place;
    xx = xx + weight * splat(static_cast<float>(k * k));
    d = d + vote;
    dx = dx + vote * place;
  }
  store(one, op.sums.one.at(row, col));
  store(x, op.sums.x.at(row, col));
  store(xx, op.sums.xx.at(row, col));
  store(d, op.sums.d.at(row, col));
  store(dx, op.sums.dx.at(row, col));
}

SUBPIX_INLINE void process(const FitPlanes& op, Index row, Index col) {
  constexpr float kRidge =
      0.1F;  // This many square pixels keep the plane level where the votes lie on a line.
  const Index first = op.sums.one.at(row, col) - op.sums.one.data;
  Vec one = zero(), x = zero(), y = zero(), xx = zero(), xy = zero(), yy = zero();
  Vec d = zero(), dx = zero(), dy = zero();
  SUBPIX_FLAT
  for (int k = -kPlaneReach; k <= kPlaneReach; ++k) {
    if (k < -op.guide.reach || k > op.guide.reach) continue;
    const Kinship kin(op.guide, op.guide.image.at(row, col), op.map.at(row, col), op.map.pitch, k);
    const Index at = first + k * op.sums.one.pitch;
    const Vec place = splat(static_cast<float>(k));
    const Vec weight = kin.weight * load(op.sums.one.data + at);
    const Vec lever = kin.weight * load(op.sums.x.data + at);
    const Vec vote = kin.weight * load(op.sums.d.data + at) + weight * kin.rise;
    one = one + weight;
    x = x + lever;
    y = y + weight * place;
    xx = xx + kin.weight * load(op.sums.xx.data + at);
    xy = xy + lever * place;
    yy = yy + weight * splat(static_cast<float>(k * k));
    d = d + vote;
    dx = dx + kin.weight * load(op.sums.dx.data + at) + lever * kin.rise;
    dy = dy + vote * place;
  }
  // These become means, and then moments about the votes' centre.
  const Vec share = splat(1) / one;
  x = x * share;
  y = y * share;
  d = d * share;
  xx = xx * share - x * x + splat(kRidge);
  xy = xy * share - x * y;
  yy = yy * share - y * y + splat(kRidge);
  dx = dx * share - d * x;
  dy = dy * share - d * y;
  const Vec change = d - (x * (yy * dx - xy * dy) + y * (xx * dy - xy * dx)) / (xx * yy - xy * xy);
  store(load(op.map.at(row, col)) + within(change, splat(1)), op.refined.at(row, col));
}

/// Returns an array's cost at one level, as a whole number.
SUBPIX_INLINE Vec array_cost(const Volume& volume, Index row, Index col, int level) {
  const ArrayCosts& array = volume.array;
  const Vec negated = zero() - load(array.reference.at(row, col));
  Vec groups[kViewGroups];
  SUBPIX_FLAT
  for (int group = 0; group < kViewGroups; ++group) groups[group] = splat(array.handicaps[group]);
  for (int i = 0; i < array.count; ++i) {
    const ArrayView& view = array.views[i];
    const Taps& taps = array.taps[level * array.count + i];
    const Index y = row + taps.down;
    const Index x = col + taps.across;
    Vec cost = splat(kNeutralCost);
    if (y >= 0 && y < volume.image.rows && x > -kLanes && x < volume.image.cols) {
      const float* pixels = view.detail.at(y, x);
      Vec gap = negated;
      SUBPIX_FLAT
      for (int k = 0; k < 4; ++k)
        gap = mul_add(splat(taps.weights[k]), load(pixels + k / 2 * view.detail.pitch + k % 2), gap);
      gap = splat(taps.cost) * absolute(gap);
      const auto seen = both(inside(splat(static_cast<float>(x)) + lane_numbers(), volume.image.cols),
                             gap < splat(kInfinity));
      cost = choose(seen, least(gap, splat(kMostCost)), cost);
    }
    SUBPIX_FLAT
    for (int group = 0; group < kViewGroups; ++group)
      groups[group] = mul_add(splat(view.shares[group]), cost, groups[group]);
  }
  Vec best = splat(kMostCost);
  SUBPIX_FLAT
  for (const Vec& group : groups) best = least(best, group);
  return rounded(best);
}

}  // namespace subpix::dense::SUBPIX_LANES
