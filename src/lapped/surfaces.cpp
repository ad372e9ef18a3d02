#include "lapped/surfaces.h"

#include <algorithm>

namespace subpix::lapped {

void find_surfaces(Scene& scene, const SurfaceJob& job, Span<const Point> centres, Span<float> out) {
  Workspace& workspace = scene.workspace();
  Backend& backend = *workspace.backend;
  const Index shots = std::ssize(scene.views);
  const Index tiles = centres.size / shots;
  if (tiles == 0) return;

  std::vector<ShotPair> pairs;
  std::vector<int> starts{0};
  for (const std::vector<ShotPair>& group : job.groups) {
    pairs.insert(pairs.end(), group.begin(), group.end());
    starts.push_back(static_cast<int>(pairs.size()));
  }
  const TileSpectrum filter = surface_filter(job.band);
  Correlate op{.views = workspace.upload(Use::views, scene.views),
               .shots = static_cast<int>(shots),
               .centres = workspace.input(Use::centres, centres),
               .centres_pitch = tiles,
               .luminance = job.luminance,
               .colours = job.luminance ? 1 : scene.views[0].colours,
               .spilt = nullptr,
               .weights = {},
               .pairs = workspace.upload(Use::pairs, pairs),
               .starts = workspace.upload(Use::starts, starts),
               .groups = static_cast<int>(job.groups.size()),
               .filter = workspace.upload(Use::filter, &filter, 1),
               .radius = job.radius,
               .out = nullptr};
  for (int colour = 0; colour < op.colours; ++colour)
    op.weights[colour] = static_cast<float>((op.colours == 1 ? 1 : job.weights.at(colour)) / job.fat_zero);

  // Tiles go in batches only if their spectra or their surfaces need memory of ours.
  constexpr Index kBatchBytes = Index{64} << 20;
  const Index spilt = shots * op.colours > Correlate::kHeldSpectra ? shots * op.colours : 0;
  const Index values = out.size / tiles;
  const Index staged = backend.reaches(out.memory) ? 0 : values;
  const Index tile_bytes = spilt * Index{sizeof(TileSpectrum)} + staged * Index{sizeof(float)};
  const Index batch = std::clamp<Index>(
      std::min(kBatchBytes, workspace.memory / 4) / std::max<Index>(tile_bytes, 1), 1, tiles);
  if (spilt > 0) op.spilt = workspace.reserve<TileSpectrum>(Use::spectra, batch * spilt);
  for (Index first = 0; first < tiles; first += batch, op.centres += batch) {
    const Index count = std::min(batch, tiles - first);
    float* own = out.data + first * values;
    op.out = staged > 0 ? workspace.reserve<float>(Use::output, batch * staged) : own;
    backend.run(op, count);
    workspace.copy(own, op.out, count * values);
  }
}

}  // namespace subpix::lapped
