// Where a run looks for its windows. If the caller set no reach, it looks near the prior, which is cheap, and
// over the whole range only if that loses windows.
#pragma once

#include <optional>

#include "offsets/range/guide.h"

namespace subpix::offsets {

class SearchRange {
 public:
  /// A range that the caller fixed.
  explicit SearchRange(const SearchAreas& areas) : near_(areas) {}

  /// A range that is left open. `guides` takes a progress function, and is called at most once.
  SearchRange(const SearchAreas& near, std::function<std::optional<Guide>(const Progress&)> guides)
      : near_(near), guides_(std::move(guides)) {}

  [[nodiscard]] bool is_open() const { return static_cast<bool>(guides_); }
  /// Whether binned images were searched.
  [[nodiscard]] bool was_sought() const { return sought_; }

  /// Makes the search over the whole range the first, if it finds anything. Returns whether it did.
  bool begin_wide(const Progress& progress) {
    wide_first_ = wide(progress) != nullptr;
    return wide_first_;
  }

  [[nodiscard]] const SearchAreas& first() const { return wide_first_ ? wide_ : near_; }
  /// Where to search for the windows that the first search lost, or null if there is nowhere else.
  [[nodiscard]] const SearchAreas* second(const Progress& progress) {
    return wide_first_ ? &near_ : wide(progress);
  }

 private:
  const SearchAreas* wide(const Progress& progress) {
    if (!std::exchange(sought_, true)) {
      guide_ = guides_(progress);
      if (guide_) wide_ = guide_->search_areas(1);
    }
    return guide_ ? &wide_ : nullptr;
  }

  SearchAreas near_;
  SearchAreas wide_;
  std::function<std::optional<Guide>(const Progress&)> guides_;
  std::optional<Guide> guide_;
  bool sought_ = false;
  bool wide_first_ = false;
};

}  // namespace subpix::offsets
