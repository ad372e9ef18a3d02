// A probe is a small window on the same centre as one that is in doubt. It measures the centre's own motion,
// with more noise. How much it must show depends on what else speaks for the window.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "offsets/schedule/band.h"

namespace subpix::offsets {

/// What a probe must show, from the least to the most.
enum class Burden : std::uint8_t {
  no_rival,   ///< Other tests have passed the window, so the probe need only find no other motion.
  agreement,  ///< The ground around moves as the window does, so a noisy probe need only land near.
  precision,  ///< Most of the probe must match, and its error bar must rule out a miss of a pixel.
  proof       ///< Other tests have failed the window, so all of the probe must match clearly, and only there.
};

struct Probe {
  std::uint8_t size;  ///< An index of probe_sizes().
  Burden burden;
};

/// The sizes of window that a run uses and the repeated halves of the first, from the smallest up.
[[nodiscard]] std::vector<Size> probe_sizes(std::vector<Size> windows);

/// The index of the smallest probe that would find the match, if the centre were like the rest of the window.
/// Weak signal needs a larger probe, and the weakest cannot be tested.
[[nodiscard]] std::optional<std::uint8_t> choose_probe(const Outcome& whole, Size window,
                                                       std::span<const Size> probes);

/// The probe that could prove a window's offset, unless the window is too small or its pattern repeats.
[[nodiscard]] std::optional<Probe> probe_for_proof(const Outcome& whole, Size window,
                                                   std::span<const Size> probes);

/// Whether the probe shows well enough that the centre moves to within a pixel of the window's offset.
[[nodiscard]] bool confirms(const Outcome& probe, const Outcome& whole, Burden burden);

/// Tests the windows before row `end` that have a probe. Each that passes becomes sound and confirmed.
/// Returns whether any did.
bool run_probes(Band& band, Index end, std::span<const Size> sizes,
                const std::function<std::optional<Probe>(Pixel place)>& probe_of);

}  // namespace subpix::offsets
