#include "engine/offsets/twin.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "offsets/options.h"
#include "offsets/refine/match.h"
#include "offsets/search/weighted.h"

namespace subpix::test::twin {
namespace {

using Number = std::complex<double>;
constexpr Number kMissing{NAN, NAN};

Image<Number> decoded(const ImageView& view) {
  Image<Number> image(view.info().size);
  with_sample_type(view.info().type, [&]<class T>(T /*type*/) {
    image.edit(image.all(), [&](Number& pixel, Index row, Index col) {
      const T sample = *static_cast<const T*>(view.at({row, col}));
      if constexpr (kIsComplex<T>) {
        pixel = Number(sample.real, sample.imag);
      } else {
        pixel = sample;
      }
      const bool declared = view.info().no_data && pixel == *view.info().no_data;
      if (declared || !std::isfinite(std::abs(pixel))) pixel = kMissing;
    });
  });
  return image;
}

Image<Number> without_fill(const Image<Number>& image, const dsp::FillRule& rule) {
  Image<Number> out = image;
  out.edit(image.all(), [&](Number& pixel, Index row, Index col) {
    const auto run = [&](Index down, Index across) {
      Index length = 0;
      for (Index y = row + down, x = col + across;
           contains(image.all(), {y, x, 1, 1}) && image(y, x) == image(row, col); y += down, x += across) {
        ++length;
      }
      return length;
    };
    const auto cliff = [&](Index down, Index across) {
      const Index first = run(down, across) + 1;
      const Index last = first + dsp::kCliffSamples - 1;
      return contains(image.all(), {row + last * down, col + last * across, 1, 1}) &&
             dsp::is_cliff([&](int k) {
               return static_cast<float>(
                   (image(row + (first + k) * down, col + (first + k) * across) - image(row, col)).real());
             });
    };
    for (const Index down : {0, 1}) {
      const Index across = 1 - down;
      const Index length = 1 + run(down, across) + run(-down, -across);
      const bool abrupt = rule.complex || (cliff(down, across) && cliff(-down, -across));
      if (rule.run > 0 && length >= (abrupt ? rule.short_run() : rule.run)) pixel = kMissing;
    }
  });
  const Image<Number> marked = out;
  out.edit(rule.complex ? Rect{} : image.all(), [&](Number& pixel, Index row, Index col) {
    for (const Pixel way : {Pixel{-1, 0}, {1, 0}, {0, -1}, {0, 1}}) {
      const auto along = [&](const Image<Number>& in, Index k) {
        return in(row + k * way.row, col + k * way.col);
      };
      for (Index k = 1; k <= rule.run && contains(image.all(), {row + k * way.row, col + k * way.col, 1, 1});
           ++k) {
        if (k > dsp::kFillRim && along(image, k) != along(image, k - 1)) break;
        if (std::isnan(along(marked, k).real()) && !std::isnan(along(image, k).real())) pixel = kMissing;
      }
    }
  });
  return out;
}

/// Missing complex samples become zero, and real ones take the nearest in four directions, twice over.
Image<Number> bridged(Image<Number> image, bool complex) {
  for (int round = 0; round < offsets::kBridgeRounds; ++round) {
    const Image<Number> before = image;
    image.edit(image.all(), [&](Number& pixel, Index row, Index col) {
      if (!std::isnan(pixel.real())) return;
      Number sum;
      double weights = 0;
      for (const Pixel way : {Pixel{-1, 0}, {1, 0}, {0, -1}, {0, 1}}) {
        for (Index k = 1; k <= offsets::kBridgeReach; ++k) {
          const Rect at{row + k * way.row, col + k * way.col, 1, 1};
          if (!contains(image.all(), at) || std::isnan(before(at.row, at.col).real())) continue;
          sum += before(at.row, at.col) / static_cast<double>(k);
          weights += 1 / static_cast<double>(k);
          break;
        }
      }
      pixel = complex ? 0 : sum / weights;
    });
  }
  return image;
}

dsp::Carrier carrier(const Image<Number>& image, const Rect& support) {
  const auto products = [&](const Rect& area, Index down, Index across) {
    Number sum;
    float count = 0;
    for (Index y = area.row; y < area.end_row(); ++y) {
      for (Index x = area.col; x < area.end_col(); ++x) {
        const Number product = image(y + down, x + across) * std::conj(image(y, x));
        if (image(y + down, x + across) == image(y, x) || !(std::abs(product) > 0)) continue;
        sum += product / std::abs(product);
        ++count;
      }
    }
    return dsp::Products{static_cast<float>(sum.real()), static_cast<float>(sum.imag()), count};
  };
  dsp::CarrierSums sums{};
  for (Index y = 0; y + 1 < support.rows; ++y)
    sums.down[y] = products({support.row + y, support.col, 1, support.cols}, 1, 0);
  sums.across = products({support.row, support.col, support.rows, support.cols - 1}, 0, 1);
  dsp::Carrier found;
  dsp::fit_carrier(SerialTeam{}, sums, support, found);
  return found;
}

/// The value at `half` half samples along a line.
template <class Sample>
Number interpolated(const offsets::HalfSampleFilter& filter, Index half, Sample sample) {
  const Index before = floor_div(half, 2);
  if (half % 2 == 0) return sample(before);
  Number sum;
  for (int k = 0; k < offsets::kFilterReach; ++k)
    sum += double{filter.weight[k]} * (sample(before - k) + sample(before + 1 + k));
  return sum;
}

offsets::Search search_with_gaps(const offsets::Setup& setup, const offsets::Window& window,
                                 const Values& reference, const Values& secondary) {
  const Rect pattern = setup.pattern(window);
  const Rect chip = setup.chip(window);
  const auto sums = [](const Values& first, const Rect& area, double first_mean, const Values& second,
                       Pixel lag, double second_mean) {
    std::array<double, 6> all{};
    for (Index k = 0; k < area.area(); ++k) {
      const Pixel at{area.row + k / area.cols, area.col + k % area.cols};
      const double f = first(at.row, at.col) - first_mean;
      const double g = second(at.row + lag.row, at.col + lag.col) - second_mean;
      const std::array terms{1.0, f, f * f, g, g * g, f * g};
      if (!std::isnan(f + g)) std::ranges::transform(all, terms, all.begin(), std::plus{});
    }
    const auto one = [&](int k) { return static_cast<float>(all.at(k)); };
    return offsets::WeightedSums{one(0), one(1), one(2), one(3), one(4), one(5)};
  };
  const double pattern_mean = mean(reference, pattern);
  const double chip_mean = mean(secondary, chip);
  const offsets::WeightedSums own = sums(reference, pattern, pattern_mean, reference, {}, pattern_mean);
  const offsets::WeightedSums other = sums(secondary, chip, chip_mean, secondary, {}, chip_mean);
  const auto pixels = static_cast<float>(pattern.area());
  const offsets::Coverage coverage{own.count / pixels,
                                   other.count / static_cast<float>(chip.area()),
                                   static_cast<float>(pattern_mean),
                                   static_cast<float>(chip_mean),
                                   own.cross,
                                   other.cross};
  std::vector<float> surface(setup.lags().area());
  for (Index lag = 0; lag < std::ssize(surface); ++lag) {
    const Pixel by{chip.row - pattern.row + lag / setup.lags().cols,
                   chip.col - pattern.col + lag % setup.lags().cols};
    surface[lag] = offsets::weighted_correlation(
        sums(reference, pattern, pattern_mean, secondary, by, chip_mean), coverage, pixels);
  }
  return offsets::read_weighted_surface(SerialTeam{}, setup, window, surface.data(), coverage);
}

offsets::Search search(const offsets::Setup& setup, const offsets::Window& window, const Values& reference,
                       const Values& secondary) {
  const Rect pattern = setup.pattern(window);
  const Rect chip = setup.chip(window);
  if (std::isnan(sum(reference, reference, pattern, {}, 0, 0, false).chip +
                 sum(secondary, secondary, chip, {}, 0, 0, false).chip))
    return search_with_gaps(setup, window, reference, secondary);
  const double pattern_mean = mean(reference, pattern);
  const double chip_mean = mean(secondary, chip);
  const auto pixels = static_cast<double>(pattern.area());
  const Index lags = setup.lags().area();

  offsets::CellLevels levels{};
  std::vector<float> surface(lags);
  std::vector<float> stored(3 * lags);
  const offsets::CellStore store{&levels, stored.data(), lags, 1, 1};
  for (Index lag = 0; lag < lags; ++lag) {
    const Pixel by{chip.row - pattern.row + lag / setup.lags().cols,
                   chip.col - pattern.col + lag % setup.lags().cols};
    const Sums s = sum(reference, secondary, pattern, by, pattern_mean, chip_mean, true);
    const double spread = s.chip_squares - s.chip * s.chip / pixels;
    const bool flat = spread <= offsets::kFlatShare * s.chip_squares;
    surface[lag] = flat ? 0 : static_cast<float>(s.cross / std::sqrt(spread * s.pattern_squares));
    store.sums(0)[lag] = static_cast<float>(s.chip);
    levels.pattern_squares = static_cast<float>(s.pattern_squares);
  }
  levels.pixels = static_cast<float>(pixels);
  levels.pattern_mean = static_cast<float>(pattern_mean);
  levels.chip_level = static_cast<float>(chip_mean);
  return offsets::read_whole_surface(SerialTeam{}, setup, window, surface.data(), {store, 0, 0, 1, 1},
                                     levels);
}

/// The refiner's sums, a sample at a time.
struct SumPartsInDouble {
  template <int kTerms, class Products>
  void sum(const offsets::ShapedWindow& window, Products products, offsets::ShapeSums& out) const {
    using offsets::ShapeSums;
    std::array<double, ShapeSums::kMost> all{};
    for (int k = 0; k < offsets::kParts; ++k) {
      const Rect part = window.lattice.part(k);
      std::array<double, ShapeSums::kProducts> sums{};
      for (Index i = 0; i < part.area(); ++i) {
        const auto row = static_cast<int>(part.row + i / part.cols);
        const auto col = static_cast<int>(part.col + i % part.cols);
        const auto own = products(window.weighed(row, col));
        std::ranges::transform(sums, own, sums.begin(), std::plus{});
        const auto [y, x] = window.lattice.unit_place(row, col);
        for (int degree = 1, moment = 1; degree <= 4; ++degree) {
          for (int across = 0; across <= degree; ++across, ++moment) {
            const double weight = std::pow(y, degree - across) * std::pow(x, across);
            for (int n = 0; n < 2 && moment < offsets::kQuadraticTerms; ++n)
              all[ShapeSums::pull_index(moment) + n] += weight * own[ShapeSums::kPull + n];
            for (int n = 0; n < 3; ++n)
              all[ShapeSums::stiffness_index(moment) + n] += weight * own[ShapeSums::kStiffness + n];
          }
        }
      }
      std::ranges::copy(sums, out.parts[k].begin());
    }
    std::ranges::copy(all, out.all.begin());
  }
};

/// Both planes in single precision, as the refiner takes them.
struct Narrowed {
  explicit Narrowed(const Planes& from)
      : coarse(from.coarse.image.pixels.begin(), from.coarse.image.pixels.end()),
        fine(from.fine.image.pixels.begin(), from.fine.image.pixels.end()),
        planes{{coarse.data(), from.coarse.area.cols, from.coarse.area},
               {fine.data(), from.fine.area.cols, from.fine.area}} {}

  std::vector<float> coarse;
  std::vector<float> fine;
  offsets::Planes planes;
};

void sum_parts(const offsets::FineRequest& request, const Values& reference, const Values& secondary,
               offsets::Workspace& w) {
  for (int index = 0; index < offsets::kParts; ++index) {
    offsets::PartSums& out = w.parts[index];
    for (int lag = 0; lag < dsp::kPatchArea; ++lag) {
      const Pixel by{request.offset.row + lag / dsp::kPatchSide - dsp::kPatchReach,
                     request.offset.col + lag % dsp::kPatchSide - dsp::kPatchReach};
      const Sums s = sum(reference, secondary, offsets::fine_part(request.window, index), by,
                         request.pattern_level, request.chip_level, false);
      out.cross[lag] = static_cast<float>(s.cross);
      out.sums[lag] = static_cast<float>(s.chip);
      out.squares[lag] = static_cast<float>(s.chip_squares);
      out.pattern[0] = static_cast<float>(s.pattern);
      out.pattern[1] = static_cast<float>(s.pattern_squares);
    }
  }
}

}  // namespace

Planes condition(const ImageView& image, const Rect& area, Index constant_run) {
  const Size size = image.info().size;
  const bool complex = is_complex(image.info().type);
  const Image<Number> raw = decoded(image);
  const Image<Number> gapped = without_fill(raw, {static_cast<int>(constant_run), complex});
  const Image<Number> clean = bridged(gapped, complex);
  const offsets::HalfSampleFilter filter = offsets::half_sample_filter();

  Planes out{Values(area), Values(offsets::doubled(area))};
  const Size cell{dsp::kCarrierRows, dsp::kCarrierCols};
  const Rect cells = tiles_under(area, cell);
  const Rect inside = dsp::carrier_cells(whole(size), size);
  for (Index k = 0; k < cells.area(); ++k) {
    const Pixel at{cells.row + k / cells.cols, cells.col + k % cells.cols};
    const Rect support = dsp::carrier_support(std::clamp<Index>(at.row, 0, inside.rows - 1),
                                              std::clamp<Index>(at.col, 0, inside.cols - 1), size);
    const dsp::Carrier found = complex ? carrier(raw, support) : dsp::Carrier{};
    const Rect piece = overlap({at.row * cell.rows, at.col * cell.cols, cell.rows, cell.cols}, area);

    const Rect wide = grown(piece, offsets::kFilterReach, offsets::kFilterReach);
    Image<Number> baseband(wide.size());
    baseband.edit(baseband.all(), [&](Number& pixel, Index i, Index j) {
      const Index row = std::clamp<Index>(wide.row + i, 0, size.rows - 1);
      const Index col = std::clamp<Index>(wide.col + j, 0, size.cols - 1);
      const auto y = static_cast<double>(row - found.origin.row);
      const double cycles =
          y * (found.down + found.rate * y / 2) + found.across * static_cast<double>(col - found.origin.col);
      pixel = clean(row, col) * std::polar(1.0, -2 * std::numbers::pi * cycles);
    });
    for (Index y = 2 * piece.row; y < 2 * piece.end_row(); ++y) {
      for (Index x = 2 * piece.col; x < 2 * piece.end_col(); ++x) {
        const Number value = interpolated(filter, y, [&](Index row) {
          return interpolated(filter, x, [&](Index col) { return baseband(row - wide.row, col - wide.col); });
        });
        out.fine(y, x) = complex ? std::abs(value) : value.real();
      }
    }
  }
  out.coarse.image.edit(whole(area.size()), [&](double& pixel, Index i, Index j) {
    const bool present = contains(whole(size), {area.row + i, area.col + j, 1, 1}) &&
                         !std::isnan(gapped(area.row + i, area.col + j).real());
    pixel = present ? out.fine.image(2 * i, 2 * j) : NAN;
  });
  return out;
}

Sums sum(const Values& reference, const Values& secondary, const Rect& area, Pixel lag, double pattern_level,
         double chip_level, bool skip_gaps) {
  Sums s;
  for (Index y = area.row; y < area.end_row(); ++y) {
    for (Index x = area.col; x < area.end_col(); ++x) {
      const double t = reference(y, x) - pattern_level;
      double b = secondary(y + lag.row, x + lag.col) - chip_level;
      if (skip_gaps && std::isnan(b)) b = 0;
      s.cross += t * b;
      s.chip += b;
      s.chip_squares += b * b;
      s.pattern += t;
      s.pattern_squares += t * t;
    }
  }
  return s;
}

double mean(const Values& plane, const Rect& area) {
  double total = 0;
  double count = 0;
  for (Index y = area.row; y < area.end_row(); ++y) {
    for (Index x = area.col; x < area.end_col(); ++x) {
      if (std::isnan(plane(y, x))) continue;
      total += plane(y, x);
      ++count;
    }
  }
  return total / std::max(count, 1.0);
}

Field measure(const ImageView& reference, const ImageView& secondary, const OffsetsOptions& options) {
  const Grid grid = offsets::lay_grid(reference.info().size, options);
  const bool moduli = is_complex(reference.info().type);
  const offsets::Setup setup{grid.window,
                             options.search,
                             secondary.info().size,
                             {},
                             {},
                             options.thresholds,
                             dsp::peak_kernel(offsets::fine_model(moduli)),
                             moduli,
                             {.shapes = options.passes != 1, .reversible = !moduli},
                             moduli ? offsets::kModulusGrain : 1};
  const Size margin = offsets::shape_margin(setup, {});
  const auto down = static_cast<int>(std::lround(options.prior.down));
  const auto across = static_cast<int>(std::lround(options.prior.across));
  const Rect all = whole(reference.info().size);
  const Planes first =
      condition(reference, grown(all, offsets::kSlopeMargin, offsets::kSlopeMargin), options.constant_run);
  const Planes second = condition(
      secondary,
      grown(moved(all, down, across), options.search.rows + margin.rows, options.search.cols + margin.cols),
      options.constant_run);
  Field field{grid, {}};
  offsets::Workspace w{};
  offsets::FitWorkspace shape{};
  const offsets::ShapeKernel kernel = offsets::shape_kernel(offsets::fine_model(moduli));
  const Narrowed narrowed[]{Narrowed(first), Narrowed(second)};
  const offsets::ShapeInputs<SumPartsInDouble> inputs{kernel, narrowed[0].planes, narrowed[1].planes};
  for (Index k = 0; k < grid.count.area(); ++k) {
    const Pixel corner = grid.corner(k / grid.count.cols, k % grid.count.cols);
    const offsets::Window window{static_cast<int>(corner.row), static_cast<int>(corner.col), down, across,
                                 Status::measured};
    const offsets::Search found = search(setup, window, first.coarse, second.coarse);
    const auto sum = [&](const offsets::FineRequest& request) {
      sum_parts(request, first.fine, second.fine, w);
    };
    offsets::Evidence evidence{};
    if (offsets::wants_rigid(found)) offsets::gather_evidence(setup, window, found, w, sum, evidence);
    if (offsets::wants_shape(setup, window, found, evidence))
      offsets::refine_shape(SerialTeam{}, setup, window, found, inputs, shape, evidence);
    field.matches.push_back(offsets::conclude(setup, window, found, evidence, &evidence).match);
  }
  return field;
}

}  // namespace subpix::test::twin
