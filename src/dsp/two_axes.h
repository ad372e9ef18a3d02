// Vectors and symmetric matrices over (down, across).
#pragma once

namespace subpix::dsp {

struct Symmetric {
  float down;
  float across;
  float mixed;

  [[nodiscard]] constexpr float determinant() const { return down * across - mixed * mixed; }
  [[nodiscard]] constexpr bool positive() const { return down > 0 && determinant() > 0; }
  /// The matrix is scaled first, so that the determinant of a very flat peak does not underflow.
  [[nodiscard]] constexpr Symmetric inverse() const {
    const float scale = 1 / (down + across);
    const Symmetric unit{down * scale, across * scale, mixed * scale};
    const float factor = scale / unit.determinant();
    return {unit.across * factor, unit.down * factor, -unit.mixed * factor};
  }
};

struct Vector {
  float down;
  float across;
};

constexpr Vector operator*(const Symmetric& m, const Vector& v) {
  return {m.down * v.down + m.mixed * v.across, m.mixed * v.down + m.across * v.across};
}

constexpr float dot(const Vector& a, const Vector& b) {
  return a.down * b.down + a.across * b.across;
}

/// The larger of the two components' absolute values.
constexpr float longer(const Vector& v) {
  const float down = v.down < 0 ? -v.down : v.down;
  const float across = v.across < 0 ? -v.across : v.across;
  return down < across ? across : down;
}

constexpr Vector operator+(const Vector& a, const Vector& b) {
  return {a.down + b.down, a.across + b.across};
}
constexpr Vector operator-(const Vector& a, const Vector& b) {
  return {a.down - b.down, a.across - b.across};
}
constexpr Vector operator*(float k, const Vector& v) {
  return {k * v.down, k * v.across};
}

constexpr Symmetric operator+(const Symmetric& a, const Symmetric& b) {
  return {a.down + b.down, a.across + b.across, a.mixed + b.mixed};
}
constexpr Symmetric operator*(float k, const Symmetric& m) {
  return {k * m.down, k * m.across, k * m.mixed};
}

/// Returns v times its transpose.
constexpr Symmetric square(const Vector& v) {
  return {v.down * v.down, v.across * v.across, v.down * v.across};
}

}  // namespace subpix::dsp
