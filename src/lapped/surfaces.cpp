#include "lapped/surfaces.h"

#include <algorithm>

namespace subpix::lapped {

void find_surfaces(Scene& scene, const SurfaceJob& job, Span<const Point> centres, Span<float> out) {
  // Bytes of spectra at a time: on the CPU they stay in the cache, and on the GPU they fill it with work.
  constexpr Index kCpuBatch = Index{8} << 20;
  constexpr Index kGpuBatch = Index{256} << 20;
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
  Correlate op{.spectra = nullptr,
               .tiles = 0,
               .colours = job.luminance ? 1 : scene.views[0].colours,
               .weights = {},
               .pairs = workspace.upload(Use::pairs, pairs),
               .starts = workspace.upload(Use::starts, starts),
               .groups = static_cast<int>(job.groups.size()),
               .filter = workspace.upload(Use::filter, &filter, 1),
               .radius = job.radius,
               .out = nullptr};
  for (int colour = 0; colour < op.colours; ++colour)
    op.weights[colour] = static_cast<float>((op.colours == 1 ? 1 : job.weights.at(colour)) / job.fat_zero);

  const Point* places = workspace.input(Use::centres, centres);
  const Index values = out.size / tiles;
  const Index bytes = std::min(backend.reaches(Memory::host) ? kCpuBatch : kGpuBatch, workspace.memory / 4);
  const Index batch = std::clamp<Index>(
      bytes / (shots * op.colours * Index{sizeof(TileSpectrum)} + values * Index{sizeof(float)}), 1, tiles);
  auto* spectra = workspace.reserve<TileSpectrum>(Use::spectra, shots * batch * op.colours);
  op.spectra = spectra;
  for (Index first = 0; first < tiles; first += batch) {
    op.tiles = std::min(batch, tiles - first);
    for (Index shot = 0; shot < shots; ++shot)
      backend.run(Forward{scene.views[shot], places + shot * tiles + first, job.luminance,
                          spectra + shot * op.tiles * op.colours},
                  op.tiles);
    float* own = out.data + first * values;
    op.out = backend.reaches(out.memory) ? own : workspace.reserve<float>(Use::output, batch * values);
    backend.run(op, op.tiles * op.groups);
    workspace.copy(own, op.out, op.tiles * values);
  }
}

}  // namespace subpix::lapped
