// One item of each op that transforms or correlates. It is compiled as transform-inl.h is, after view-inl.h.

namespace subpix::lapped::SUBPIX_LANES {

/// Multiplies rows 0 to 7, and rows 8 to 15, each by the matrix.
SUBPIX_STEP void multiply(const float (&matrix)[8][8], Block& block) {
  each<2>([&](int part, int half) SUBPIX_LAMBDA {
    Vec sums[8];
    SUBPIX_EACH for (int k = 0; k < 8; ++k) {
      sums[k] = zero();
      SUBPIX_EACH for (int n = 0; n < 8; ++n) sums[k] =
          sums[k] + splat(matrix[k][n]) * block.at[part][8 * half + n];
    }
    SUBPIX_EACH for (int k = 0; k < 8; ++k) block.at[part][8 * half + k] = sums[k];
  });
}

SUBPIX_STEP void process(const TrigBlocks& op, Index item) {
  float* values = op.values + 256 * item;
  const Index count = op.count - 256 * item;
  // An item is four blocks of 8x8 values, laid out two by two.
  const auto index = [](int row, int lane)
                         SUBPIX_LAMBDA { return row / 8 * 128 + lane / 8 * 64 + row % 8 * 8 + lane % 8; };
  Block block;
  Block turned;
  each<kTileSide>([&](int part, int row) SUBPIX_LAMBDA {
    block.at[part][row] = from_lanes(part, [&](int lane) SUBPIX_LAMBDA {
      return index(row, lane) < count ? values[index(row, lane)] : 0;
    });
  });
  if (op.blocks) multiply(op.down, block);
  transpose(block, turned);
  multiply(op.across, turned);
  transpose(turned, block);
  each<kTileSide>([&](int part, int row) SUBPIX_LAMBDA {
    each_lane(block.at[part][row], part, [&](int lane, float value) SUBPIX_LAMBDA {
      if (index(row, lane) < count) values[index(row, lane)] = value;
    });
  });
}

SUBPIX_STEP void process(const MixLuminance& op, Index row) {
  const ShotView& view = op.view;
  float* out = op.out + row * view.pitch[kLuminance];
  const auto mix = [&](auto read) SUBPIX_LAMBDA {
    Vec sum = zero();
    SUBPIX_EACH for (int c = 0; c < 3; ++c) sum =
        sum + splat(share_of(c)) * read(view.planes[c] + row * view.pitch[c]);
    return sum;
  };
  for (int x = 0; x < view.cols; x += kTileSide) {
    SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
      // The result's rows are padded, but the bands' may not be.
      store(mix([&](const float* band) SUBPIX_LAMBDA {
              return x + kTileSide <= view.cols ? load(band + x, part)
                                                : from_lanes(part, [&](int lane) SUBPIX_LAMBDA {
                                                    return band[lesser(x + lane, view.cols - 1)];
                                                  });
            }),
            out + x, part);
    }
  }
}

SUBPIX_INLINE void save(const Block& spectrum, TileSpectrum& out) {
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    store(spectrum.at[part][k], out.real[k], part);
    store(spectrum.at[part][8 + k], out.imag[k], part);
  });
}

/// Writes one spectrum if `mixed`, and otherwise one for each colour.
SUBPIX_STEP void transform(const ShotView& view, Point centre, bool mixed, TileSpectrum* out) {
  if (mixed) {
    Block spectrum;
    luminance(view, centre, spectrum);
    save(spectrum, *out);
    return;
  }
  each_colour(view, centre, Wanted::colours,
              [&](int colour, const Block& spectrum) SUBPIX_LAMBDA { save(spectrum, out[colour]); });
}

SUBPIX_STEP void process(const Forward& op, Index tile) {
  transform(op.view, op.centres[tile], op.luminance, op.out + tile * (op.luminance ? 1 : op.view.colours));
}

/// Adds a tile's pixels to one plane of the canvas. This overwrites `spectrum`.
SUBPIX_STEP void overlap_add(const Canvas& canvas, int colour, Pixel tile, float gain, Block& spectrum) {
  to_pixels(spectrum, true);
  const Index pitch = canvas.pitch();
  float* first = canvas.pixels + colour * canvas.area() + kTileStride * (tile.row * pitch + tile.col);
  each<kTileSide>([&](int part, int y) SUBPIX_LAMBDA {
    store(load(first + y * pitch, part) + splat(gain) * spectrum.at[part][y], first + y * pitch, part);
  });
}

SUBPIX_STEP void process(const Inverse& op, Index item) {
  const Pixel tile = op.canvas.tile(item);
  SUBPIX_LOOP for (int colour = 0; colour < op.colours; ++colour) {
    const TileSpectrum& saved =
        op.spectra[(tile.row * op.canvas.tiles.cols + tile.col) * op.colours + colour];
    Block spectrum;
    each<8>([&](int part, int k) SUBPIX_LAMBDA { set_bin(spectrum, part, k, bin(saved, part, k)); });
    overlap_add(op.canvas, colour, tile, 1, spectrum);
  }
}

SUBPIX_STEP void process(const Render& op, Index item) {
  const Pixel tile = op.canvas.tile(item);
  Block mosaic;
  clear(mosaic);
  each_colour(op.view, op.centres[tile.row * op.canvas.tiles.cols + tile.col],
              op.view.bayer ? Wanted::luminance_first : Wanted::colours,
              [&](int colour, Block& spectrum) SUBPIX_LAMBDA {
                if (colour == kLuminance) {
                  mosaic = spectrum;
                  return;
                }
                if (op.view.bayer) {
                  each<8>([&](int part, int k) SUBPIX_LAMBDA {
                    set_bin(spectrum, part, k,
                            load(op.demosaic->smooth.at[k], part) * bin(spectrum, part, k) +
                                load(op.demosaic->detail.at[k], part) * bin(mosaic, part, k));
                  });
                }
                overlap_add(op.canvas, colour, tile, 1 / op.view.gain[colour], spectrum);
              });
}

/// This and correlate_group() are the two steps of Correlate, which each back end shares out in its own way.
/// `spectra` is indexed [shot][colour].
SUBPIX_INLINE void transform_shot(const Correlate& op, Index tile, int shot, TileSpectrum* spectra) {
  transform(op.views[shot], op.centres[shot * op.centres_pitch + tile], op.luminance,
            spectra + shot * op.colours);
}

SUBPIX_STEP void correlate_group(const Correlate& op, Index tile, int group, const TileSpectrum* spectra) {
  const int* start = op.starts + group;
  Block sum;
  clear(sum);
  SUBPIX_LOOP for (int pair = start[0]; pair < start[1]; ++pair) {
    const TileSpectrum* first = spectra + op.pairs[pair].first * op.colours;
    const TileSpectrum* second = spectra + op.pairs[pair].second * op.colours;
    SUBPIX_LOOP for (int colour = 0; colour < op.colours; ++colour) {
      const Vec weight = splat(op.weights[colour] / static_cast<float>(start[1] - start[0]));
      each<8>([&](int part, int k) SUBPIX_LAMBDA {
        const Phasor a = weight * bin(first[colour], part, k);
        const Phasor b = bin(second[colour], part, k);
        add_bin(sum, part, k, {dot(a, b), cross(a, b)});
      });
    }
  }
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    const Phasor r = bin(sum, part, k);
    set_bin(sum, part, k, inverse_root(dot(r, r) + splat(1)) * r * bin(*op.filter, part, k));
  });
  to_pixels(sum, false);
  const int side = 2 * op.radius + 1;
  const int margin = 7 - op.radius;
  float* out = op.out + (tile * op.groups + group) * side * side;
  each<kTileSide - 1>([&](int part, int y) SUBPIX_LAMBDA {
    if (y < margin || y >= margin + side) return;
    each_lane(sum.at[part][y], part, [&](int x, float value) SUBPIX_LAMBDA {
      if (x >= margin && x < margin + side) out[(y - margin) * side + x - margin] = value;
    });
  });
}

}  // namespace subpix::lapped::SUBPIX_LANES
