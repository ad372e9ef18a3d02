// The way from a shot's pixels to the spectra of one tile. It is compiled as transform-inl.h is, and after
// it.

namespace subpix::lapped::SUBPIX_LANES {

/// The pixels that a tile reads, and how far its centre lies past theirs.
struct Place {
  int row;
  int col;
  Shift shift;
};

/// A centre that is NaN, or beyond any image, gives a shift of NaN and so a spectrum of NaN.
SUBPIX_INLINE Place place_of(Point centre, Shift extra = {}) {
  constexpr double kFar = 1 << 29;
  const double row = centre.row + extra.down;
  const double col = centre.col + extra.across;
  if (!(std::fabs(row) < kFar && std::fabs(col) < kFar)) return {0, 0, {kNan, kNan}};
  const double top = std::floor(row - 7);
  const double left = std::floor(col - 7);
  return {static_cast<int>(top),
          static_cast<int>(left),
          {static_cast<float>(row - 7.5 - top), static_cast<float>(col - 7.5 - left)}};
}

SUBPIX_INLINE bool is_number(float value) {
  return std::fabs(value) < kInfinity;
}

/// The nearest index from `low` to below `high`; `mask` is 1 to keep a mosaic's parity, and otherwise 0.
SUBPIX_INLINE int inside(int index, int low, int high, int mask) {
  if (index < low) return low + ((index - low) & mask);
  return index < high ? index : high - 1 - ((high - 1 - index) & mask);
}

/// The mean of a missing pixel's four neighbours of the same colour; NaN if none is there.
SUBPIX_INLINE float neighbour_mean(const ShotView& view, int plane, int row, int col) {
  const int gap = view.bayer ? 2 : 1;
  float sum = 0;
  float count = 0;
  for (int side = 0; side < 4; ++side) {
    const int y = row + (side < 2 ? (2 * side - 1) * gap : 0);
    const int x = col + (side < 2 ? 0 : (2 * side - 5) * gap);
    if (y < view.top || y >= view.bottom || x < 0 || x >= view.cols) continue;
    const float value = view.planes[plane][(y - view.top) * view.pitch[plane] + x];
    if (!is_number(value)) continue;
    sum += value;
    ++count;
  }
  return sum / count;
}

/// Reads part of a row that may leave the image or hold missing pixels.
SUBPIX_RARE Vec careful_row(const ShotView& view, int plane, int row, int first_col, int part) {
  const int mask = view.bayer ? 1 : 0;
  const int y = inside(row, view.top, view.bottom, mask);
  const float* pixels = view.planes[plane] + (y - view.top) * view.pitch[plane];
  const auto col = [&](int lane) SUBPIX_LAMBDA { return inside(first_col + lane, 0, view.cols, mask); };
  const Vec values = first_col >= 0 && first_col + kTileSide <= view.cols
                         ? load(pixels + first_col, part)
                         : from_lanes(part, [&](int lane) SUBPIX_LAMBDA { return pixels[col(lane)]; });
  if (is_number(total(values))) return values;
  return from_lanes(part, [&](int lane) SUBPIX_LAMBDA {
    return is_number(pixels[col(lane)]) ? pixels[col(lane)] : neighbour_mean(view, plane, y, col(lane));
  });
}

SUBPIX_INLINE void read_pixels(const ShotView& view, int plane, Place place, int part,
                               Vec (&rows)[kTileSide]) {
  if (place.row >= view.top && place.row + kTileSide <= view.bottom && place.col >= 0 &&
      place.col + kTileSide <= view.cols) {
    const Index pitch = view.pitch[plane];
    const float* first = view.planes[plane] + (place.row - view.top) * pitch + place.col;
    Vec sums[2] = {zero(), zero()};
    SUBPIX_EACH for (int y = 0; y < kTileSide; ++y) {
      rows[y] = load(first + y * pitch, part);
      sums[y % 2] = sums[y % 2] + rows[y];
    }
    if (is_number(total(sums[0] + sums[1]))) return;
  }
  SUBPIX_EACH for (int y = 0; y < kTileSide; ++y) rows[y] =
      careful_row(view, plane, place.row + y, place.col, part);
}

/// Returns 1 on each axis on which the tile begins with a red line, and otherwise -1.
SUBPIX_INLINE Shift red_signs(const ShotView& view, Place place) {
  return {((place.row ^ view.red_row) & 1) == 0 ? 1.0F : -1.0F,
          ((place.col ^ view.red_col) & 1) == 0 ? 1.0F : -1.0F};
}

/// Finds the quadrants of a tile of one plane, with the gains applied.
SUBPIX_STEP void read_tile(const ShotView& view, int plane, Place place, Block& quadrants) {
  Block pixels;
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    Vec gain[2];
    gain[0] = gain[1] = splat(view.gain[plane % kLuminance]);
    if (view.bayer) {
      const Vec odd = from_lanes(part, [](int lane) SUBPIX_LAMBDA { return static_cast<float>(lane & 1); });
      const auto red_col = odd == splat(static_cast<float>((place.col ^ view.red_col) & 1));
      SUBPIX_EACH for (int y = 0; y < 2; ++y) {
        const int line = ((place.row + y) ^ view.red_row) & 1;
        gain[y] = choose(red_col, splat(view.gain[line]), splat(view.gain[line + 1]));
      }
    }
    Vec rows[kTileSide];
    read_pixels(view, plane, place, part, rows);
    SUBPIX_EACH for (int y = 0; y < kTileSide; ++y) pixels.at[part][y] = gain[y % 2] * rows[y];
  }
  to_quadrants(pixels, place.shift, quadrants);
}

/// The kernel at a tile's centre, as a blend of the four nodes around it.
class BlendedKernel {
 public:
  SUBPIX_INLINE BlendedKernel(const ShotView& view, Point centre) : table_(view.kernels) {
    if (table_.spectra == nullptr) return;
    const auto along = [](double at, int pixels, int nodes) SUBPIX_LAMBDA {
      const float node =
          (static_cast<float>(at) + 0.5F) * static_cast<float>(nodes) / static_cast<float>(pixels) - 0.5F;
      return node > 0 ? lesser(node, static_cast<float>(nodes - 1)) : 0;
    };
    const float row = along(centre.row, view.rows, table_.rows);
    const float col = along(centre.col, view.cols, table_.cols);
    const int top = static_cast<int>(row);
    const int left = static_cast<int>(col);
    const Shift past{row - static_cast<float>(top), col - static_cast<float>(left)};
    SUBPIX_EACH for (int k = 0; k < 4; ++k) {
      nodes_[k] =
          (lesser(top + k / 2, table_.rows - 1) * table_.cols + lesser(left + k % 2, table_.cols - 1)) *
          table_.colours;
      weights_[k] = (k / 2 == 0 ? 1 - past.down : past.down) * (k % 2 == 0 ? 1 - past.across : past.across);
    }
  }

  [[nodiscard]] SUBPIX_INLINE Shift shift(int colour) const {
    Shift sum;
    if (table_.spectra == nullptr) return sum;
    SUBPIX_EACH for (int k = 0; k < 4; ++k) {
      const Shift own = table_.shifts[nodes_[k] + entry(colour)];
      sum = {sum.down + weights_[k] * own.down, sum.across + weights_[k] * own.across};
    }
    return sum;
  }

  SUBPIX_INLINE void apply(int colour, Block& spectrum) const {
    if (table_.spectra == nullptr) return;
    const TileSpectrum* spectra = table_.spectra + entry(colour);
    each<8>([&](int part, int k) SUBPIX_LAMBDA {
      Phasor kernel = splat(weights_[0]) * bin(spectra[nodes_[0]], part, k);
      SUBPIX_EACH for (int n = 1; n < 4; ++n) kernel =
          kernel + splat(weights_[n]) * bin(spectra[nodes_[n]], part, k);
      set_bin(spectrum, part, k, kernel * bin(spectrum, part, k));
    });
  }

 private:
  [[nodiscard]] SUBPIX_INLINE int entry(int colour) const {
    return table_.colours == 1 ? 0 : colour == kLuminance ? kGreen : colour;
  }

  const KernelTable& table_;
  int nodes_[4]{};
  float weights_[4]{};
};

enum class Wanted : std::uint8_t {
  colours,
  luminance_first,  ///< The luminance comes first, and then the colours.
  luminance_alone,
};

/// Calls use(colour, spectrum) for each wanted spectrum, with the kernels applied. Green comes before red and
/// blue.
template <class Use>
SUBPIX_INLINE void each_colour(const ShotView& view, Point centre, Wanted wanted, Use use) {
  // A colour may lie this many pixels off a mosaic's window, and still share its transform.
  constexpr float kSharedWindow = 1;
  const BlendedKernel nodes(view, centre);
  Block read;
  Place place{};
  Shift held;
  const int first = wanted == Wanted::colours ? 0 : -1;
  SUBPIX_LOOP for (int turn = first; turn < (wanted == Wanted::luminance_alone ? 0 : view.colours); ++turn) {
    const int colour = turn < 0 ? kLuminance : view.colours == 1 ? 0 : turn == 2 ? 2 : 1 - turn;
    const Shift own = nodes.shift(colour);
    if (turn == first || !view.bayer ||
        greater(std::fabs(own.down - held.down), std::fabs(own.across - held.across)) > kSharedWindow) {
      held = own;
      place = place_of(centre, own);
      read_tile(view, view.bayer ? kLuminance : colour, place, read);
    }
    const Shift off{own.down - held.down, own.across - held.across};
    // Windows that far apart overlap by cos(pi off / 16).
    const float gain = 1 + kPi * kPi / 512 * (off.down * off.down + off.across * off.across);
    const Shift shift{place.shift.down + off.down, place.shift.across + off.across};
    Block spectrum;
    if (view.bayer && colour != kLuminance) {
      Block separated;
      separate(read, colour, red_signs(view, place), separated);
      to_spectrum(separated, shift, gain, spectrum);
    } else {
      to_spectrum(read, shift, gain, spectrum);
    }
    nodes.apply(colour, spectrum);
    use(colour, spectrum);
  }
}

/// Finds the spectrum of a tile's luminance. Colours are mixed before the transform, unless each has kernels
/// of its own.
SUBPIX_STEP void luminance(const ShotView& view, Point centre, Block& sum) {
  const bool apart = view.kernels.colours > 1;
  if (apart) clear(sum);
  each_colour(view, centre, apart ? Wanted::colours : Wanted::luminance_alone,
              [&](int colour, const Block& spectrum) SUBPIX_LAMBDA {
                if (apart) {
                  const Vec share = splat(share_of(colour));
                  each<8>([&](int part, int k)
                              SUBPIX_LAMBDA { add_bin(sum, part, k, share * bin(spectrum, part, k)); });
                } else {
                  sum = spectrum;
                }
              });
}

}  // namespace subpix::lapped::SUBPIX_LANES
