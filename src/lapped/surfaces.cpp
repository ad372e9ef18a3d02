#include "lapped/surfaces.h"

#include <algorithm>

namespace subpix::lapped {

void find_surfaces(LoadedShots& loaded, const SurfaceSettings& settings, Span<const Point> centres,
                   Span<float> out) {
  Workspace& workspace = loaded.workspace();
  Backend& backend = *workspace.backend;
  const Index shots = std::ssize(loaded.views);
  const Index tiles = centres.size / shots;
  if (tiles == 0) return;

  std::vector<ShotPair> pairs;
  std::vector<int> starts{0};
  for (const std::vector<ShotPair>& group : settings.groups) {
    pairs.insert(pairs.end(), group.begin(), group.end());
    starts.push_back(static_cast<int>(pairs.size()));
  }
  const TileSpectrum filter = surface_filter(settings.band);
  Correlate op{.views = workspace.upload(Purpose::views, loaded.views),
               .shots = static_cast<int>(shots),
               .centres = workspace.input(Purpose::centres, centres),
               .centres_pitch = tiles,
               .luminance = settings.luminance,
               .colours = settings.luminance ? 1 : loaded.views[0].colours,
               .spilled = nullptr,
               .weights = {},
               .pairs = workspace.upload(Purpose::pairs, pairs),
               .starts = workspace.upload(Purpose::starts, starts),
               .groups = static_cast<int>(settings.groups.size()),
               .filter = workspace.upload(Purpose::filter, &filter, 1),
               .radius = settings.radius,
               .out = nullptr};
  for (int colour = 0; colour < op.colours; ++colour)
    op.weights[colour] =
        static_cast<float>((op.colours == 1 ? 1 : settings.weights.at(colour)) / settings.fat_zero);

  // Tiles go in batches only if their spectra or their surfaces need memory of ours.
  constexpr Index kBatchBytes = Index{64} << 20;
  const Index spilled = shots * op.colours > Correlate::kHeldSpectra ? shots * op.colours : 0;
  const Index values = out.size / tiles;
  const Index staged = backend.reaches(out.memory) ? 0 : values;
  const Index tile_bytes = spilled * Index{sizeof(TileSpectrum)} + staged * Index{sizeof(float)};
  const Index batch = std::clamp<Index>(
      std::min(kBatchBytes, workspace.memory / 4) / std::max<Index>(tile_bytes, 1), 1, tiles);
  if (spilled > 0) op.spilled = workspace.reserve<TileSpectrum>(Purpose::spectra, batch * spilled);
  for (Index first = 0; first < tiles; first += batch, op.centres += batch) {
    const Index count = std::min(batch, tiles - first);
    float* own = out.data + first * values;
    op.out = staged > 0 ? workspace.reserve<float>(Purpose::output, batch * staged) : own;
    backend.run(op, count);
    workspace.copy(own, op.out, count * values);
  }
}

}  // namespace subpix::lapped
