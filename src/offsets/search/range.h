// Where a run looks for its windows. If the caller set no reach, it looks near the prior, which is cheap, and
// over the whole range only if that loses windows.
#pragma once

#include <optional>

#include "offsets/search/guide.h"

namespace subpix::offsets {

class Range {
 public:
  /// A range that the caller fixed.
  explicit Range(const Leads& leads) : near_(leads) {}

  /// An open one. `guides` takes a progress function, and is called at most once.
  Range(const Leads& near, std::function<std::optional<Guide>(const Progress&)> guides)
      : near_(near), guides_(std::move(guides)) {}

  [[nodiscard]] bool is_open() const { return static_cast<bool>(guides_); }
  /// Whether binned images were searched.
  [[nodiscard]] bool was_sought() const { return sought_; }

  /// Makes the search over the whole range the first, if it finds anything. Returns whether it did.
  bool begin_wide(const Progress& progress) {
    wide_first_ = wide(progress) != nullptr;
    return wide_first_;
  }

  [[nodiscard]] const Leads& first() const { return wide_first_ ? wide_ : near_; }
  /// For the windows that the first search lost. Null if there is nowhere else to look.
  [[nodiscard]] const Leads* second(const Progress& progress) {
    return wide_first_ ? &near_ : wide(progress);
  }

 private:
  const Leads* wide(const Progress& progress) {
    if (!std::exchange(sought_, true)) {
      guide_ = guides_(progress);
      if (guide_) wide_ = guide_->lead(1);
    }
    return guide_ ? &wide_ : nullptr;
  }

  Leads near_;
  Leads wide_;
  std::function<std::optional<Guide>(const Progress&)> guides_;
  std::optional<Guide> guide_;
  bool sought_ = false;
  bool wide_first_ = false;
};

/// Whether a few windows spread over the grid mostly match within the leads' reach. They are matched on the
/// CPU, so that the answer is the same for every device.
[[nodiscard]] bool is_within_reach(const Scene& scene, const Grid& grid, const Leads& leads,
                                   const Execution& execution);

}  // namespace subpix::offsets
