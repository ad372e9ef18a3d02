// Lets a run go on where an earlier one stopped. io::WorkFolder keeps journals in files.
#pragma once

#include <functional>
#include <string_view>

namespace subpix {

/// The records of a run's finished work, in order. Its owner must see to it that the inputs and options are
/// those of the run that began it. Calls never overlap.
class Journal {
 public:
  virtual ~Journal() = default;

  /// Offers the next record that earlier runs left, and returns whether `take` took it. The first that is not
  /// taken is dropped, with all after it.
  virtual bool replay(const std::function<bool(std::string_view)>& take) = 0;

  /// Adds a record after the last that was replayed or added.
  virtual void record(std::string_view bytes) = 0;
};

}  // namespace subpix
