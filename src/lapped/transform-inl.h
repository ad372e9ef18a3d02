// The transform of one tile. It is compiled for each instruction set and for CUDA, after that target's lanes.
//
// A Block holds, in turn:
//  - pixels: a row for each row, and a lane for each column;
//  - quadrants: rows 0 to 7 have the cosines across and 8 to 15 the sines, and lanes likewise down;
//  - a spectrum, laid out as TileSpectrum is.

namespace subpix::lapped::SUBPIX_LANES {

struct Phasor {
  Vec real;
  Vec imag;
};

SUBPIX_INLINE Phasor operator*(Phasor a, Phasor b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
SUBPIX_INLINE Phasor operator*(Vec k, Phasor a) {
  return {k * a.real, k * a.imag};
}
SUBPIX_INLINE Phasor operator+(Phasor a, Phasor b) {
  return {a.real + b.real, a.imag + b.imag};
}
SUBPIX_INLINE Phasor operator-(Phasor a, Phasor b) {
  return {a.real - b.real, a.imag - b.imag};
}
/// These give the real part of conj(a) b, and its imaginary part.
SUBPIX_INLINE Vec dot(Phasor a, Phasor b) {
  return a.real * b.real + a.imag * b.imag;
}
SUBPIX_INLINE Vec cross(Phasor a, Phasor b) {
  return a.real * b.imag - a.imag * b.real;
}
SUBPIX_INLINE Vec positive(Vec value) {
  return choose(value > zero(), value, zero());
}

SUBPIX_INLINE Phasor bin(const Block& spectrum, int part, int k) {
  return {spectrum.at[part][k], spectrum.at[part][8 + k]};
}
SUBPIX_INLINE Phasor bin(const TileSpectrum& spectrum, int part, int k) {
  return {load(spectrum.real[k], part), load(spectrum.imag[k], part)};
}
SUBPIX_INLINE void set_bin(Block& spectrum, int part, int k, Phasor value) {
  spectrum.at[part][k] = value.real;
  spectrum.at[part][8 + k] = value.imag;
}
SUBPIX_INLINE void add_bin(Block& spectrum, int part, int k, Phasor value) {
  set_bin(spectrum, part, k, bin(spectrum, part, k) + value);
}

/// Calls use(part, k) for k below `kCount`, unrolled so that the GPU keeps blocks in registers.
template <int kCount, class Use>
SUBPIX_INLINE void each(Use use) {
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    SUBPIX_EACH for (int k = 0; k < kCount; ++k) use(part, k);
  }
}

template <class... Blocks>
SUBPIX_INLINE void clear(Blocks&... blocks) {
  each<kTileSide>([&](int part, int row) SUBPIX_LAMBDA { ((blocks.at[part][row] = zero()), ...); });
}

/// These give a bin's frequencies, in radians a pixel.
SUBPIX_INLINE float frequency_across(int k) {
  return kPi / 8 * (static_cast<float>(k) + 0.5F);
}
SUBPIX_INLINE Vec frequency_down(int part) {
  const Vec lane = lane_numbers(part);
  return splat(kPi / 8) * choose(lane < splat(8), lane + splat(0.5F), splat(7.5F) - lane);
}

/// Returns exp(i angle) to within 1e-7, for angles up to 0.8.
SUBPIX_INLINE Phasor small_turn(Vec angle) {
  const Vec x = angle * angle;
  const auto term = [&](Vec rest, float divisor)
                        SUBPIX_LAMBDA { return splat(1) - x * splat(1 / divisor) * rest; };
  return {term(term(term(term(splat(1), 56), 30), 12), 2),
          angle * term(term(term(term(splat(1), 72), 42), 20), 6)};
}

/// Returns cos(pi n / 32), for n from 0 to 16.
SUBPIX_INLINE float cosine(int n) {
  constexpr float kTable[] = {1,
                              0.99518472667F,
                              0.98078528040F,
                              0.95694033573F,
                              0.92387953251F,
                              0.88192126435F,
                              0.83146961230F,
                              0.77301045336F,
                              0.70710678119F,
                              0.63439328416F,
                              0.55557023302F,
                              0.47139673683F,
                              0.38268343237F,
                              0.29028467725F,
                              0.19509032202F,
                              0.09801714033F,
                              0};
  return kTable[n];
}

/// Returns scale exp(-i pi n / 32).
SUBPIX_INLINE Phasor twiddle(int n, float scale = 1) {
  return {splat(scale * cosine(n)), splat(-scale * cosine(16 - n))};
}

/// The orthonormal DCT-IV, which is its own inverse, through a complex FFT of 4 points.
SUBPIX_INLINE void dct4(Vec (&x)[8]) {
  Phasor z[4];
  SUBPIX_EACH for (int n = 0; n < 4; ++n) z[n] = Phasor{x[2 * n], x[7 - 2 * n]} * twiddle(4 * n + 1, 0.5F);
  const Phasor even = z[0] + z[2];
  const Phasor odd = z[1] + z[3];
  const Phasor a = z[0] - z[2];
  const Phasor b = z[1] - z[3];
  const Phasor y[] = {even + odd, Phasor{a.real + b.imag, a.imag - b.real} * twiddle(4),
                      (even - odd) * twiddle(8), Phasor{a.real - b.imag, a.imag + b.real} * twiddle(12)};
  SUBPIX_EACH for (int k = 0; k < 4; ++k) {
    x[2 * k] = y[k].real;
    x[7 - 2 * k] = splat(-1) * y[k].imag;
  }
}

SUBPIX_INLINE void dst4(Vec (&x)[8]) {
  Vec y[8];
  SUBPIX_EACH for (int n = 0; n < 8; ++n) y[n] = x[7 - n];
  dct4(y);
  SUBPIX_EACH for (int k = 0; k < 8; ++k) x[k] = k % 2 == 0 ? y[k] : splat(-1) * y[k];
}

/// The sine window at pixel n, moved by the angle of `turn`.
SUBPIX_INLINE Vec window(int n, Phasor turn) {
  const int from_edge = n < 8 ? 2 * n + 1 : 31 - 2 * n;
  return splat(cosine(16 - from_edge)) * turn.real +
         splat(n < 8 ? -cosine(from_edge) : cosine(from_edge)) * turn.imag;
}

/// Turns each column's 16 pixels, under a window moved by `shift`, into 8 cosines and 8 sines.
SUBPIX_STEP void analyse(Block& block, float shift) {
  const Phasor turn = small_turn(splat(kPi / 16 * shift));
  SUBPIX_LOOP for (auto& x : block.at) {
    Vec even[8];
    Vec odd[8];
    SUBPIX_EACH for (int m = 0; m < 4; ++m) {
      const Vec a = x[4 + m] * window(4 + m, turn);
      const Vec b = x[3 - m] * window(3 - m, turn);
      const Vec c = x[8 + m] * window(8 + m, turn);
      const Vec d = x[15 - m] * window(15 - m, turn);
      even[m] = a + b;
      odd[m] = a - b;
      even[4 + m] = c - d;
      odd[4 + m] = c + d;
    }
    dct4(even);
    dst4(odd);
    SUBPIX_EACH for (int k = 0; k < 8; ++k) {
      x[k] = even[k];
      x[8 + k] = odd[k];
    }
  }
}

/// Undoes analyse(), but for the window and a factor of 2; `windowed` applies the window once more.
SUBPIX_STEP void synthesise(Block& block, bool windowed) {
  SUBPIX_LOOP for (auto& x : block.at) {
    Vec even[8];
    Vec odd[8];
    SUBPIX_EACH for (int k = 0; k < 8; ++k) {
      even[k] = x[k];
      odd[k] = x[8 + k];
    }
    dct4(even);
    dst4(odd);
    SUBPIX_EACH for (int m = 0; m < 4; ++m) {
      x[4 + m] = even[m] + odd[m];
      x[3 - m] = even[m] - odd[m];
      x[8 + m] = odd[4 + m] + even[4 + m];
      x[15 - m] = odd[4 + m] - even[4 + m];
    }
    if (!windowed) continue;
    SUBPIX_EACH for (int n = 0; n < 8; ++n) {
      x[n] = x[n] * splat(cosine(15 - 2 * n));
      x[15 - n] = x[15 - n] * splat(cosine(15 - 2 * n));
    }
  }
}

/// Transforms both axes, and overwrites `pixels`. The window's centre lies `shift` past the pixels' centre.
SUBPIX_STEP void to_quadrants(Block& pixels, Shift shift, Block& quadrants) {
  analyse(pixels, shift.down);
  transpose(pixels, quadrants);
  analyse(quadrants, shift.across);
}

/// Turns quadrants into a spectrum, times `gain` and exp(i w . shift). The shift may be up to 2 pixels.
SUBPIX_STEP void to_spectrum(const Block& quadrants, Shift shift, float gain, Block& spectrum) {
  const Phasor first = small_turn(splat(kPi / 16 * shift.across));
  const Phasor step = first * first;
  SUBPIX_LOOP for (int part = 0; part < kParts; ++part) {
    Phasor turn = small_turn(splat(shift.down / 8) * frequency_down(part));
    SUBPIX_EACH for (int doubling = 0; doubling < 3; ++doubling) turn = turn * turn;
    // The sums below serve the negative frequencies too, but for a factor of i.
    const Vec upper = choose(lane_numbers(part) < splat(8), zero(), splat(gain));
    turn = turn * first * Phasor{splat(gain) - upper, upper};
    SUBPIX_EACH for (int k = 0; k < 8; ++k) {
      const Vec u = quadrants.at[part][k] - swapped(quadrants, part, 8 + k);
      const Vec v = quadrants.at[part][8 + k] + swapped(quadrants, part, k);
      set_bin(spectrum, part, k, {u * turn.real + v * turn.imag, u * turn.imag - v * turn.real});
      turn = turn * step;
    }
  }
}

/// Turns a spectrum, in place, into the tile under its window. If `windowed`, the tile is under the window's
/// square, which overlapping tiles sum to one.
SUBPIX_STEP void to_pixels(Block& block, bool windowed) {
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    // Each axis of synthesise() doubles, and so do the sums below.
    const Phasor p = splat(0.125F) * bin(block, part, k);
    const auto lower = lane_numbers(part) < splat(8);
    set_bin(block, part, k, {choose(lower, p.real, p.imag), choose(lower, zero() - p.imag, p.real)});
  });
  Block quadrants;
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    quadrants.at[part][k] = block.at[part][k] + swapped(block, part, 8 + k);
    quadrants.at[part][8 + k] = block.at[part][8 + k] - swapped(block, part, k);
  });
  synthesise(quadrants, windowed);
  transpose(quadrants, block);
  synthesise(block, windowed);
}

/// Finds one colour's quadrants from the whole mosaic's. Negating every other pixel turns cosine k into sine
/// 7 - k, so zeroing sites only mixes what is there: four 8x8 transforms serve in place of twelve. `red` is 1
/// on an axis if the tile begins with a red line, and -1 if not.
SUBPIX_STEP void separate(const Block& mosaic, int colour, Shift red, Block& quadrants) {
  const float sign = colour == 0 ? 1.0F : colour == 2 ? -1.0F : 0.0F;
  const Vec across = splat(sign * red.across);
  const Vec down = splat(sign * red.down);
  const Vec both = splat((colour == kGreen ? -1 : sign * sign) * red.across * red.down);
  each<8>([&](int part, int k) SUBPIX_LAMBDA {
    const Vec a = mosaic.at[part][k];
    const Vec b = mosaic.at[part][15 - k];
    const Vec c = reversed(mosaic, part, k);
    const Vec d = reversed(mosaic, part, 15 - k);
    quadrants.at[part][k] = a + across * b + down * c + both * d;
    quadrants.at[part][15 - k] = b + across * a + down * d + both * c;
  });
}

}  // namespace subpix::lapped::SUBPIX_LANES
