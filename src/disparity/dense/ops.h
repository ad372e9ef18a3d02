// The work that is done for each pixel. An op is a plain struct whose planes lie in the device's memory, and
// pixels-inl.h has its arithmetic. Intensities are those of conditioned pictures, which are like a
// photograph's 256 grey levels.
#pragma once

#include <cstdint>
#include <variant>

#include "core/plane.h"
#include "core/portable.h"

namespace subpix::dense {

using Input = Plane<const float>;
using Output = Plane<float>;

/// Makes each pixel's signature. Its low 24 bits are the census of 5x5 pixels (Zabih and Woodfill, 1994). Its
/// top byte is 128 plus the gradient along the row, or 0 if the pixel is missing.
struct Describe {
  Input image;
  Plane<std::uint32_t> signatures;
};

/// Finds how closely each pixel is tied to its neighbours, as a word that volume.h takes apart.
struct Link {
  Input image;
  Plane<std::uint32_t> links;
};

/// Subtracts a share of the mean of 3x3 pixels, which are `gap` apart.
struct HighPass {
  Input image;
  float share;
  int gap;
  Output detail;
};

/// Divides by the local contrast, so that neither gain nor lighting differs between the views.
struct Equalise {
  Input detail;
  Output texture;
};

/// Drops each pixel of a pair's map whose match prefers another pixel, or lies at the other image's edge.
struct CrossCheck {
  Plane<const std::uint8_t> claims;
  Plane<const std::uint32_t> bids;
  Index cols;
  Output map;
};

/// Warps another view by the map. Where either view has nothing, both results are 0.
struct Compare {
  Input reference;
  Input other;
  Input map;
  Size size;
  float down;  ///< The other camera's offset.
  float across;
  Output residual;
  Output slope;  ///< How fast the residual falls as the disparity grows.
};

/// Turns a view's residuals into votes for a change of disparity, and adds them to those of earlier views.
struct Vote {
  Input residual;
  Input slope;
  bool first;
  Output weight;
  Output change;  ///< The change times its weight.
};

inline constexpr int kPlaneReach = 6;

/// Sums over the votes along a row. x is a vote's place and d its disparity, both less the middle pixel's.
template <class Kind>
struct Moments {
  Kind one, x, xx, d, dx;
};

struct Guide {
  Input image;
  float halving;  ///< A difference of this many grey levels halves a vote's weight.
  int reach;      ///< The plane is fitted to the votes within this many pixels, which is at most kPlaneReach.
  float near;     ///< A vote counts if its disparity differs by less than this, and `steepest` more for each
                  ///< pixel away.
  float steepest;
};

/// Adds up the votes of like disparity and brightness along each row.
struct SumRows {
  Guide guide;
  Input map;
  Input weight;
  Input change;
  Moments<Output> sums;
};

/// Adds up like rows, and takes each pixel's disparity from the plane that fits them.
struct FitPlanes {
  Guide guide;
  Input map;
  Moments<Output> sums;
  Output refined;
};

using PixelOp =
    std::variant<Describe, Link, HighPass, Equalise, CrossCheck, Compare, Vote, SumRows, FitPlanes>;

}  // namespace subpix::dense
