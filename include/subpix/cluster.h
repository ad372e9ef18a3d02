// Spreads one run over other processes. The caller carries the messages; see docs/clusters.md.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace subpix {

/// Processes that have the same plan and inputs as a run, and pass its requests to their plan's answer().
/// Messages are bytes and hold no pixels. A request may safely be answered twice.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// How many requests the cluster can work on at once.
  [[nodiscard]] virtual int size() const = 0;

  /// Hands out requests. A run calls this again only when it has received the replies to all of them.
  virtual void send(std::span<const std::string> requests) = 0;

  /// The reply to the oldest request that is still open. It returns nothing if the reply takes longer than a
  /// tenth of a second or so, which lets the run be cancelled.
  [[nodiscard]] virtual std::optional<std::string> receive() = 0;
};

}  // namespace subpix
