// One item of each op that compares the cameras of an array. It is compiled as lapped/transform-inl.h is,
// after lapped/view-inl.h.
//
// With S the sum of n aligned spectra P and E the sum of their powers, the cross-powers of all pairs add up
// to half of |S|^2 - E. So every pair takes part, at a cost that grows only as n.

namespace subpix::lapped::SUBPIX_LANES {

using namespace disparity;

/// Transforms a tile of a sloping surface, whose pixels are moved back to where the viewpoint sees them.
SUBPIX_STEP void transform_sheared(const RigCamera& camera, Point centre, Shift slope, Block& spectrum) {
  const ShotView& view = camera.view;
  const Place place = place_of(centre);
  const float* pixels = view.planes[kLuminance];
  const Index pitch = view.pitch[kLuminance];
  Block sheared;
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    const Vec across = splat(slope.across) * (lane_numbers(part) - splat(7.5F + place.shift.across));
    SUBPIX_EACH for (int y = 0; y < kTileSide; ++y) {
      const Vec rise = across + splat(slope.down * (static_cast<float>(y) - 7.5F - place.shift.down));
      const Vec row = splat(static_cast<float>(place.row - view.top + y)) - splat(camera.offset.down) * rise;
      const Vec col =
          splat(static_cast<float>(place.col)) + lane_numbers(part) - splat(camera.offset.across) * rise;
      sheared.at[part][y] =
          splat(view.gain[0]) * bilinear(pixels, pitch, {view.bottom - view.top, view.cols}, row, col);
    }
  }
  Block quadrants;
  to_quadrants(sheared, place.shift, quadrants);
  to_spectrum(quadrants, place.shift, 1, spectrum);
}

/// Transforms a tile as one camera sees it. Returns false if it lies outside that camera's frame, or is
/// missing there.
SUBPIX_INLINE bool transform_in_camera(const Rig& rig, const RigCamera& camera, Pixel tile, float disparity,
                                       Shift slope, Block& spectrum) {
  // A gentler slope than this, in pixels a pixel, costs less than interpolation would.
  constexpr float kGentle = 0.05F;
  Point centre =
      camera.centres != nullptr ? camera.centres[tile.row * rig.tiles.cols + tile.col] : centre_of(tile);
  centre = {centre.row - disparity * camera.offset.down, centre.col - disparity * camera.offset.across};
  if (!(centre.row >= -1 && centre.row <= static_cast<double>(camera.view.rows + kTileStride / 2) &&
        centre.col >= -1 && centre.col <= static_cast<double>(camera.view.cols + kTileStride / 2)))
    return false;
  if ((std::fabs(slope.down) + std::fabs(slope.across)) *
          (std::fabs(camera.offset.down) + std::fabs(camera.offset.across)) >
      kGentle) {
    transform_sheared(camera, centre, slope, spectrum);
  } else {
    luminance(camera.view, centre, spectrum);
  }
  return is_number(total(spectrum.at[0][0]));
}

SUBPIX_INLINE Pixel tile_at(const Rig& rig, Index number) {
  return {number / rig.tiles.cols, number % rig.tiles.cols};
}

/// The factor that normalises a bin of this mean power.
SUBPIX_INLINE Vec whitening(float fat_zero, Vec power) {
  return inverse_root(power * power + splat(fat_zero * fat_zero));
}

SUBPIX_STEP void process(const Sweep& op, Index item) {
  // This makes up for what a window that is one pixel off loses.
  constexpr float kTaper = 1.02F;
  const Rig& rig = op.rig;
  const Pixel tile = tile_at(rig, op.volume.first_row * rig.tiles.cols + item);
  float* scores = op.volume.scores + item * op.volume.pitch;
  // A camera at the viewpoint sees the same tile in every trial.
  Block still;
  clear(still);
  int viewpoint = -1;
  SUBPIX_LOOP for (int trial = 0; trial < op.volume.trials; trial += kTrialsAtOnce) {
    const float disparity = op.volume.least + static_cast<float>(trial + 1) * rig.step;
    Block sum, cosines, sines, power;
    clear(sum, cosines, sines, power);
    float n = 0;
    SUBPIX_LOOP for (int i = 0; i < rig.count; ++i) {
      const RigCamera& camera = rig.cameras[i];
      Block spectrum;
      if (i == viewpoint) {
        spectrum = still;
      } else if (!transform_in_camera(rig, camera, tile, disparity, {}, spectrum)) {
        continue;
      } else if (camera.offset.down == 0 && camera.offset.across == 0) {
        still = spectrum;
        viewpoint = i;
      }
      ++n;
      each<8>([&](int part, int k) SUBPIX_LAMBDA {
        const Phasor p = bin(spectrum, part, k);
        const Phasor turn = bin(camera.turn, part, k);
        add_bin(sum, part, k, p);
        add_bin(cosines, part, k, turn.real * p);
        add_bin(sines, part, k, turn.imag * p);
        power.at[part][k] = power.at[part][k] + dot(p, p);
      });
    }
    Vec middle = zero();
    Vec even = zero();
    Vec odd = zero();
    if (n >= 2) {
      // Chance scores higher where fewer cameras see the tile.
      const float scale = std::sqrt((n - 1) / static_cast<float>(rig.count - 1)) / (n * (n - 1));
      each<8>([&](int part, int k) SUBPIX_LAMBDA {
        const Vec e = power.at[part][k];
        const Vec weight =
            splat(scale) * load(op.weights->at[k], part) * whitening(rig.fat_zero, splat(1 / n) * e);
        const Phasor s = bin(sum, part, k);
        const Phasor c = bin(cosines, part, k);
        const Phasor d = bin(sines, part, k);
        middle = middle + weight * (dot(s, s) - e);
        even = even + weight * (dot(c, c) + dot(d, d) - e);
        odd = odd + weight * cross(c, d);
      });
    }
    const float own = total(middle);
    const float level = total(even);
    const float slope = 2 * total(odd);
    if (!is_leader()) continue;
    scores[trial] = kTaper * (level - slope);
    scores[trial + 1] = own;
    scores[trial + 2] = kTaper * (level + slope);
  }
}

/// Takes the best trial once scores are smoothed over neighbouring tiles, and the first of equal ones.
SUBPIX_STEP void process(const PickBest& op, Index item) {
  const Size tiles = op.rig.tiles;
  const Pixel tile = tile_at(op.rig, op.first_tile + item);
  float best = -kInfinity;
  float found = 0;
  SUBPIX_LOOP for (int first = 0; first < op.volume.trials; first += kTileSide) {
    SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
      Vec sum = zero();
      SUBPIX_EACH for (int k = 0; k < 9; ++k) {
        const Index row = clamped<Index>(tile.row + k / 3 - 1, 0, tiles.rows - 1) - op.volume.first_row;
        const Index col = clamped<Index>(tile.col + k % 3 - 1, 0, tiles.cols - 1);
        const float weight = (k / 3 == 1 ? 4.0F : 1.0F) * (k % 3 == 1 ? 4.0F : 1.0F);
        sum = sum + splat(weight) *
                        load(op.volume.scores + (row * tiles.cols + col) * op.volume.pitch + first, part);
      }
      const Vec trial = splat(static_cast<float>(first)) + lane_numbers(part);
      sum = choose(trial < splat(static_cast<float>(op.volume.trials)), sum, splat(-kInfinity));
      const float top = highest(sum);
      if (!(top > best)) continue;
      best = top;
      found = -highest(choose(sum < splat(top), splat(-kInfinity), zero() - trial));
    }
  }
  if (is_leader()) op.out[item] = {op.volume.least + found * op.rig.step, 0, 0, 0};
}

/// Takes one Newton step on the sum of all pairs' normalised cross-powers.
SUBPIX_INLINE Estimate newton_step(const Refine& op, Pixel tile, float disparity, Shift incline) {
  const Rig& rig = op.rig;
  // With b = w . offset, these are the sums of P, b P, b^2 P and |P|^2.
  Block sum, first, second, power;
  clear(sum, first, second, power);
  float n = 0;
  Shift mean;
  float squares[3]{};  // The sums of the offsets' squares down and across, and of their products.
  SUBPIX_LOOP for (int i = 0; i < rig.count; ++i) {
    const RigCamera& camera = rig.cameras[i];
    Block spectrum;
    if (!transform_in_camera(rig, camera, tile, disparity, incline, spectrum)) continue;
    // Offsets are counted in steps and from the first camera, so that no unit or origin of the rig costs
    // precision.
    const Shift o{(camera.offset.down - rig.cameras[0].offset.down) * rig.step,
                  (camera.offset.across - rig.cameras[0].offset.across) * rig.step};
    ++n;
    mean = {mean.down + o.down, mean.across + o.across};
    squares[0] += o.down * o.down;
    squares[1] += o.across * o.across;
    squares[2] += o.down * o.across;
    each<8>([&](int part, int k) SUBPIX_LAMBDA {
      const Phasor p = bin(spectrum, part, k);
      const Vec b = splat(o.down) * frequency_down(part) + splat(o.across * frequency_across(k));
      add_bin(sum, part, k, p);
      add_bin(first, part, k, b * p);
      add_bin(second, part, k, (b * b) * p);
      power.at[part][k] = power.at[part][k] + dot(p, p);
    });
  }
  if (n < 2) return {kNan, 0, 0, 0};

  // What the window leaks from a tile's strong bins does not move as the picture does, so it must not be
  // whitened.
  constexpr float kLeak = 0.02F;
  // A picture that is constant along the baseline still fills the lowest bins, up to this squared frequency.
  constexpr float kStill = 2.2F * kPi * kPi / 256;
  Vec strength = zero();
  each<8>([&](int part, int k)
              SUBPIX_LAMBDA { strength = strength + load(op.weights->at[k], part) * power.at[part][k]; });
  const float fat_zero = greater(rig.fat_zero, kLeak * total(strength) / n);
  const float pairs = n * (n - 1) / 2;
  Vec score = zero(), slope = zero(), sharpness = zero(), curvature = zero(), chance = zero(),
      scatter = zero();
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    const Vec e = power.at[part][k];
    const Vec plain = load(op.weights->at[k], part);
    const Vec weight = plain * whitening(fat_zero, splat(1 / n) * e);
    const Phasor s = bin(sum, part, k);
    const Phasor t = bin(first, part, k);

    // `spread` is the sum of the squared differences of b over all pairs.
    const Vec y = frequency_down(part);
    const Vec x = splat(frequency_across(k));
    const Vec spread = splat(n * squares[0] - mean.down * mean.down) * y * y +
                       splat(n * squares[1] - mean.across * mean.across) * x * x +
                       splat(2 * (n * squares[2] - mean.down * mean.across)) * x * y;
    const Vec moving = weight * positive(splat(1) - splat(kStill * pairs) / positive(spread));
    const Vec bend = moving * (dot(s, bin(second, part, k)) - dot(t, t));
    const Vec most = moving * spread * e * splat(1 / n);
    score = score + weight * (dot(s, s) - e);
    slope = slope + moving * cross(s, t);
    sharpness = sharpness + bend;
    curvature = curvature + positive(bend);
    chance = chance + most * most;
    scatter = scatter + plain * (e - splat(1 / n) * dot(s, s));
  });
  const float bend = total(curvature);
  // Far below the fat zero lies only rounding, which is the same in every view of a constant.
  constexpr float kFaintest = 1e-4F;
  if (!(bend > kFaintest * pairs)) return {kNan, 0, 0, 0};
  // A pixel's variance shows four times over in each bin.
  return {disparity + rig.step * clamped(total(slope) / bend, -1.0F, 1.0F), total(score) / (2 * pairs),
          total(sharpness) / std::sqrt(total(chance) / (2 * pairs)), total(scatter) / (4 * (n - 1)), incline};
}

SUBPIX_STEP void process(const Refine& op, Index item) {
  // A step below this many pixels is the last. Those that would follow add up to about a quarter of it.
  constexpr float kSettled = 0.002F;
  const Pixel tile = tile_at(op.rig, op.first_tile + item);
  Estimate estimate = op.estimates[item];
  SUBPIX_LOOP for (int round = 0;
                   round < op.rounds && estimate.disparity >= op.least && estimate.disparity <= op.most;
                   ++round) {
    const float before = estimate.disparity;
    estimate = newton_step(op, tile, before, estimate.slope);
    if (std::fabs(estimate.disparity - before) < kSettled * op.rig.step) break;
  }
  gather_lanes();
  if (is_leader()) op.estimates[item] = estimate;
}

SUBPIX_STEP void process(const ProbeCentre& op, Index item) {
  const Rig& rig = op.rig;
  const Pixel tile = tile_at(rig, op.trials[item].tile);
  // The real parts hold the sum of each pixel over the cameras, and the imaginary parts that of its square.
  Block sums;
  clear(sums);
  float n = 0;
  SUBPIX_LOOP for (int i = 0; i < rig.count; ++i) {
    Block block;
    if (!transform_in_camera(rig, rig.cameras[i], tile, op.trials[item].disparity, {}, block)) continue;
    ++n;
    each<8>([&](int part, int k) SUBPIX_LAMBDA {
      set_bin(block, part, k, load(op.filter->at[k], part) * bin(block, part, k));
    });
    to_pixels(block, false);
    each<8>([&](int part, int y) SUBPIX_LAMBDA {
      Vec value = block.at[part][4 + y];
      // Among many views, one that sees a bright occluder must not outweigh those that agree.
      if (rig.count > 2)
        value = value * splat(2) * inverse_root(splat(1 / rig.fat_zero) * value * value + splat(0.25F));
      add_bin(sums, part, y, {value, value * value});
    });
  }
  // Each pixel is normalised alone, so that a bright edge counts for no more than faint texture.
  Vec cost = zero();
  each<8>([&](int part, int y) SUBPIX_LAMBDA {
    const Phasor sum = bin(sums, part, y);
    cost = cost + load(op.focus->at[y], part) * (sum.imag - splat(1 / n) * sum.real * sum.real) /
                      (sum.imag + splat(n * rig.fat_zero / 4));
  });
  const float mean = total(cost) * n / (2 * (n - 1));
  if (is_leader()) op.trials[item].cost = n >= 2 ? mean : kInfinity;
}

}  // namespace subpix::lapped::SUBPIX_LANES
