#include "offsets/survey/survey.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"
#include "offsets/survey/artefacts.h"
#include "offsets/survey/background.h"
#include "offsets/survey/deformation.h"
#include "offsets/survey/weighting.h"

namespace subpix::offsets::survey {
namespace {

template <class Work>
auto for_each_patch(std::span<const Patch> patches, Work work) {
  std::vector<decltype(work(std::size_t{}))> results(patches.size());
  parallel_for(std::ssize(patches), [&](std::size_t k) { results[k] = work(k); });
  return results;
}

dsp::Vector as_vector(Pixel pixel) {
  return {static_cast<float>(pixel.row), static_cast<float>(pixel.col)};
}

/// Whether enough patches show a layer that moves over one that does not. Rock beside a glacier does too, but
/// only along its margin, and it also has patches to itself.
bool has_static_layer(std::span<const Patch> patches, std::span<const Layers> layers) {
  constexpr float kNear = 3;  // Layers are alike within this many pixels, plus a fifth of the motion.

  std::vector<float> down;
  std::vector<float> across;
  for (std::size_t k = 0; k < layers.size(); ++k) {
    const std::optional<Layer>& moving = layers[k].moving ? layers[k].moving : layers[k].ground;
    if (!moving || (layers[k].at_rest && !layers[k].moving)) continue;
    down.push_back(moving->at.down + static_cast<float>(patches[k].shift.row));
    across.push_back(moving->at.across + static_cast<float>(patches[k].shift.col));
  }
  const auto count = [&](auto accept) { return std::ranges::count_if(layers, accept); };
  const Index matched = count([](const Layers& own) { return own.ground.has_value(); });
  const Index layered = count([](const Layers& own) { return own.moving.has_value(); });
  if (layered == 0) return false;
  // A sensor's pattern is in every patch, also where the ground has nothing to match.
  const Index unpatterned =
      count([](const Layers& own) { return own.ground && !own.moving && !own.white_pattern; });
  if (10 * unpatterned <= matched && 2 * count([](const Layers& own) { return own.white_pattern; }) > matched)
    return 3 * layered >= matched;

  const dsp::Vector usual{median(std::vector(down)), median(std::vector(across))};
  Index alike = 0;
  for (std::size_t k = 0; k < down.size(); ++k)
    alike += longer(dsp::Vector{down[k], across[k]} - usual) < kNear + longer(usual) / 5 ? 1 : 0;
  const Index resting = count([](const Layers& own) { return own.at_rest && !own.moving; });
  return longer(usual) >= 2 && 3 * alike >= 2 * matched &&
         (2 * layered >= matched || (8 * layered >= matched && 3 * resting < layered));
}

/// Whether the ground's offset changes so fast that no patch matches as a whole. Its own detail would then
/// pass for noise.
bool is_strained(std::span<const Patch> patches, std::span<const std::optional<Layer>> grounds) {
  constexpr float kMostGradient = 0.015F;  // This is half a pixel at the edges of what is weighed.
  std::vector<float> gradients;
  for (std::size_t k = 0, last = 0; k < patches.size(); ++k) {
    if (!grounds[k]) continue;
    const auto offset = [&](std::size_t i) { return grounds[i]->at + as_vector(patches[i].shift); };
    const float distance = longer(as_vector(patches[k].corner) - as_vector(patches[last].corner));
    if (grounds[last] && distance > 0) gradients.push_back(longer(offset(k) - offset(last)) / distance);
    last = k;
  }
  return !gradients.empty() && median(gradients) > kMostGradient;
}

Pixel whole_offset_of(const Layer& layer) {
  return {std::lrint(layer.at.down), std::lrint(layer.at.across)};
}

/// The part of a patch that is weighed, after the steps of `base`, with the secondary moved by `offset`.
std::optional<std::pair<Pixels, Pixels>> middle_of(const Patch& patch, const Matching& base, Pixel offset) {
  const Rect all = whole(patch.reference.size);
  const Rect both = overlap(all, moved(all, -offset.row, -offset.col));
  const Rect middle = overlap(both, {both.row + (both.rows - kWeighedSide) / 2,
                                     both.col + (both.cols - kWeighedSide) / 2, kWeighedSide, kWeighedSide});
  if (middle.empty()) return {};
  const auto part = [&](const Pixels& image, const Rect& area) {
    const Rect read = overlap(all, grown(area, base.prefilters.margin(), base.prefilters.margin()));
    return filtered(image.cut(read), base, false).cut(moved(area, -read.row, -read.col));
  };
  Pixels reference = part(patch.reference, middle);
  Pixels secondary = part(patch.secondary, moved(middle, offset.row, offset.col));
  // The matcher takes only what both images have, so a gap in one must not pass for a difference.
  for (std::size_t k = 0; k < reference.values.size(); ++k) {
    if (std::isunordered(reference.values[k], secondary.values[k]))
      reference.values[k] = secondary.values[k] = kNan;
  }
  return std::pair{std::move(reference), std::move(secondary)};
}

/// Forgets the ground of each patch that is deformed within itself, since its own detail would pass for
/// noise. Returns how many there were.
Index drop_deformed(std::span<const Patch> patches, const Matching& base,
                    std::span<std::optional<Layer>> grounds) {
  const std::vector<int> dropped = for_each_patch(patches, [&](std::size_t k) {
    std::optional<Layer>& ground = grounds[k];
    if (!ground) return 0;
    const auto middle = middle_of(patches[k], base, whole_offset_of(*ground));
    if (!middle || !is_deformed(middle->first, middle->second, ground->sign)) return 0;
    ground.reset();
    return 1;
  });
  return std::ranges::count(dropped, 1);
}

/// The rings of the middle of a patch, with the secondary moved by the whole pixels of the ground's offset.
Rings rings_of(const Patch& patch, const Matching& base, const std::optional<Layer>& ground,
               bool white_pattern) {
  Layer left = ground.value_or(Layer{});
  const Pixel whole_offset = whole_offset_of(left);
  left.at = left.at - as_vector(whole_offset);
  const auto middle = middle_of(patch, base, whole_offset);
  if (!middle) return {};
  const auto& [reference, secondary] = *middle;
  const Spectra spectra =
      spectra_of(filtered(reference, {}, true), filtered(secondary, {}, true), kWeighedSide, 1, left.at);
  if (!ground) return unaligned_rings(spectra);
  constexpr float kDrawsFrom = 3;  // pixels
  const dsp::Vector rest = as_vector(rest_of(patch)) - as_vector(whole_offset);
  Rings rings = aligned_rings(
      spectra, left,
      white_pattern && longer(rest - left.at) < kDrawsFrom ? std::optional(rest) : std::nullopt);
  rings.evenness = evenness_of(reference);
  return rings;
}

/// A way to filter the pair. The steps of `base` are not linear, so they are applied to the patches, while
/// the effect of the weighting is worked out from the spectra.
struct Candidate {
  std::size_t base;
  Weighting weighting;
  float cost = 0;
};

std::vector<Candidate> candidates_for(std::span<const Matching> bases, int least_smoothing,
                                      int most_smoothing, bool aligned, bool uneven) {
  std::vector<Candidate> all;
  for (std::size_t base = 0; base < bases.size(); ++base) {
    const Prefilters& steps = bases[base].prefilters;
    for (const int smoothing : {0, 1, 2, 4, 8, 16}) {
      for (const int highpass : {0, 2, 4, 8}) {
        for (const bool destripe : {false, true}) {
          if (smoothing < least_smoothing || smoothing > most_smoothing ||
              (steps.has(Prefilter::wallis) && highpass > 0))
            continue;
          if (!aligned && destripe) continue;
          // Each step takes time and blurs the edges of gaps, and the costs are uncertain, so it must gain
          // this much.
          const int count = steps.count + 2 * int{!uneven && steps.has(Prefilter::wallis)} +
                            int{smoothing > 0} + int{highpass > 0} + 2 * int{destripe};
          all.push_back(
              {base,
               {smoothing, highpass, destripe},
               0.05F * static_cast<float>(count) + 0.01F * static_cast<float>(smoothing + highpass)});
        }
      }
    }
  }
  return all;
}

/// Adds the mean over the patches of what each candidate costs beyond that patch's best. In an `uneven`
/// scene, that includes what it leaves of the unevenness.
void weigh(std::span<Candidate> candidates, std::span<const std::vector<Rings>> rings, Size window,
           bool uneven) {
  constexpr float kWorst = 2;  // A patch's cost is capped, so that no one patch decides.
  std::vector<std::vector<float>> costs(rings.size(), std::vector<float>(candidates.size()));
  parallel_for(std::ssize(candidates), [&](std::size_t k) {
    const Response response = response_of(candidates[k].weighting);
    for (std::size_t patch = 0; patch < rings.size(); ++patch) {
      const Rings& own = rings[patch][candidates[k].base];
      costs[patch][k] = cost_of(own, response, window) - (uneven ? std::log(own.evenness) : 0);
    }
  });
  for (const std::vector<float>& own : costs) {
    const float best = std::ranges::min(own);
    for (std::size_t k = 0; k < own.size() && best < kInfinity; ++k)
      candidates[k].cost += std::min(own[k] - best, kWorst) / static_cast<float>(costs.size());
  }
}

Prefilters prefilters_of(const Prefilters& base, const Weighting& weighting) {
  Prefilters out{.reach = base.has(Prefilter::wallis) ? base.reach : weighting.highpass,
                 .smoothing = weighting.smoothing};
  if (base.has(Prefilter::despike)) out.add(Prefilter::despike);
  if (weighting.highpass > 0) out.add(Prefilter::highpass);
  if (weighting.destripe) out.add(Prefilter::destripe);
  if (base.has(Prefilter::wallis)) out.add(Prefilter::wallis);
  if (weighting.smoothing > 0) out.add(Prefilter::smooth);
  return out;
}

/// Whether the filters are to remove spikes, or may if that helps.
struct Despiking {
  bool certain;
  bool possible;
};

std::vector<Matching> bases_for(Despiking despiking, bool normalising) {
  std::vector<Matching> bases;
  for (const bool despike : {false, true}) {
    if (despike ? !despiking.possible : despiking.certain) continue;
    for (const int reach : {0, 2, 6}) {
      if (reach > 0 && !normalising) continue;
      Prefilters& steps = bases.emplace_back().prefilters;
      steps.reach = reach;
      if (despike) steps.add(Prefilter::despike);
      if (reach > 0) steps.add(Prefilter::wallis);
    }
  }
  return bases;
}

Despiking judge_spikes(std::span<const Patch> patches) {
  // This is a share of a patch's finest detail. Noise alone gives a few hundredths.
  constexpr float kNotable = 0.1F;
  const std::vector<Spikes> spikes =
      for_each_patch(patches, [&](std::size_t k) { return spikes_of(patches[k]); });
  const auto in_a_quarter = [&](auto accept) {
    return 4 * std::ranges::count_if(spikes, accept) >= std::ssize(spikes);
  };
  // The same spikes in both images are the sensor's. Others may be cosmic rays, or stars that a lens made too
  // sharp.
  return {in_a_quarter([](const Spikes& own) { return own.fixed > kNotable && 2 * own.fixed > own.all; }),
          in_a_quarter([](const Spikes& own) { return own.all > kNotable; })};
}

/// Whether the detail in a quarter of the patches is less even than that of random texture.
bool is_uneven(std::span<const std::vector<Rings>> rings) {
  constexpr float kEvenByChance = 0.5F;
  return 4 * std::ranges::count_if(rings,
                                   [](const auto& own) { return own.front().evenness < kEvenByChance; }) >=
         std::ssize(rings);
}

}  // namespace

Findings survey(const Scene& scene, const Grid& grid, const SearchAreas& areas, OpenChoices open) {
  Findings found{scene.matching};
  std::vector<Patch> patches = read_patches(scene, grid, areas);
  if (open.fill) judge_constant_runs(patches, found.matching.fill);
  Matching fill = found.matching;
  fill.prefilters = {};
  parallel_for(std::ssize(patches), [&](std::size_t k) {
    for (Pixels* image : {&patches[k].reference, &patches[k].secondary})
      *image = filtered(*image, fill, false);
  });
  std::erase_if(patches, [](const Patch& own) {
    return std::min(own.reference.present_share(), own.secondary.present_share()) < 0.5;
  });
  if (patches.empty()) return found;

  const Despiking despiking = judge_spikes(patches);
  // Spikes that the caller's filters leave are a static layer like any other.
  const bool despiked =
      open.prefilters ? despiking.certain : scene.matching.prefilters.has(Prefilter::despike);
  const Matching plain = despiked ? with_steps({Prefilter::despike}) : Matching{};
  std::vector<Spectra> spectra = for_each_patch(patches, [&](std::size_t k) {
    return spectra_of(filtered(patches[k].reference, plain, true),
                      filtered(patches[k].secondary, plain, true), kPatchSide, 0.5F);
  });
  const bool mosaic = 3 * std::ranges::count_if(spectra, has_mosaic) >= std::ssize(spectra);
  const int cell = std::max(mosaic ? 2 : 1, enlargement(patches));
  const std::vector<Layers> layers = for_each_patch(
      patches, [&](std::size_t k) { return find_layers(spectra[k], rest_of(patches[k]), cell); });
  spectra = {};
  const bool static_layer = found.matching.with.static_layer =
      open.static_layer && has_static_layer(patches, layers);

  std::vector<std::optional<Layer>> grounds;
  Index moved = 0;
  for (std::size_t k = 0; k < layers.size(); ++k) {
    const bool beneath = static_layer && (layers[k].moving || layers[k].at_rest);
    const std::optional<Layer>& ground = grounds.emplace_back(beneath ? layers[k].moving : layers[k].ground);
    moved += ground && longer(ground->at - as_vector(rest_of(patches[k]))) > 2 ? 1 : 0;
  }
  const Index matched = std::ranges::count_if(grounds, [](const auto& own) { return own.has_value(); });
  const Index patterned = std::ranges::count(layers, true, &Layers::white_pattern);
  found.aligned = matched > 0 && 8 * matched >= std::ssize(patches);
  found.moved = 2 * moved > matched;
  found.may_hide_ground = open.static_layer && !static_layer && 2 * patterned > matched;

  // Cells leave copies of the spectrum around their own frequency, which a narrow blur would pass. Detected
  // speckle is free of aliasing only below about 0.2 cycles a pixel.
  const std::vector<int> speckled = for_each_patch(patches, [&](std::size_t k) {
    return int{
        is_detected_speckle(despiked ? filtered(patches[k].reference, plain, false) : patches[k].reference)};
  });
  const bool detected = 2 * std::ranges::count(speckled, 1) > std::ssize(patches);
  const int least_smoothing = std::max(std::min(cell * cell / 2, 16), detected ? 2 : 0);
  // A reach joins 2 pi times as many pixels into one grain, and a shape needs 16 grains in a window.
  const auto most_smoothing = static_cast<int>(
      std::max<Index>(grid.window.area() / 100, std::bit_ceil(static_cast<unsigned>(least_smoothing))));
  const auto choose = [&](bool rigid) {
    const std::vector<Matching> bases = bases_for(despiking, rigid && cell == 1);
    std::vector<std::vector<Rings>> rings = for_each_patch(patches, [&](std::size_t k) {
      std::vector<Rings> own;
      for (const Matching& base : bases) {
        if (rigid && !grounds[k]) break;
        own.push_back(rings_of(patches[k], base, rigid ? grounds[k] : std::nullopt, 2 * patterned > matched));
      }
      return own;
    });
    std::erase_if(rings, [](const std::vector<Rings>& own) { return own.empty(); });
    const bool uneven = is_uneven(rings);
    std::vector<Candidate> candidates = candidates_for(bases, least_smoothing, most_smoothing, rigid, uneven);
    weigh(candidates, rings, grid.window, uneven);
    const Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::cost);
    return prefilters_of(bases[best.base].prefilters, best.weighting);
  };

  const bool rigid =
      found.aligned && (static_layer || (areas.gradient == Gradient{} && !is_strained(patches, grounds)));
  Prefilters best = choose(rigid);
  // A wide blur is chosen where the images share no fine detail. Waves and eddies hide that detail as noise
  // does, and may yet leave all the patches at about one offset.
  if (rigid && !static_layer && best.smoothing > std::max(least_smoothing, 1)) {
    if (const Index deformed = drop_deformed(patches, plain, grounds); deformed > 0)
      best = choose(2 * deformed < matched);
  }
  if (open.prefilters) found.matching.prefilters = best;
  found.matching.with.stripes =
      best.has(Prefilter::destripe) && !found.matching.prefilters.has(Prefilter::destripe);
  return found;
}

}  // namespace subpix::offsets::survey
