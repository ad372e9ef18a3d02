// Weighted least squares on a graph: nodes have positions, and each edge measures a difference of two.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dsp/two_axes.h"
#include "stitch/layout.h"

namespace subpix::stitch {

struct Edge {
  Index first;
  Index second;
  Offset shift;                    ///< The second node's position less the first's.
  dsp::Symmetric weight{1, 1, 0};  ///< The inverse of the shift's covariance.
};

/// Returns, for each edge, whether it lies in no loop, so that no other edge can check it.
[[nodiscard]] std::vector<bool> bridges(Index nodes, std::span<const Edge> edges);

class Network {
 public:
  Network(Index nodes, std::vector<Edge> all_edges);
  ~Network();

  /// For each node, the first of the nodes that it is joined to. Such a root is held at zero.
  [[nodiscard]] const std::vector<Index>& roots() const { return roots_; }
  /// The number of independent loops.
  [[nodiscard]] Index loops() const;

  /// Finds the positions under the edges' present weights.
  void solve();
  [[nodiscard]] Offset position(Index node) const { return positions_[node]; }
  [[nodiscard]] Offset residual(const Edge& edge) const {
    return edge.shift - (positions_[edge.second] - positions_[edge.first]);
  }

  std::vector<Edge> edges;  ///< The caller may change the edges' weights, and nothing else of them.

 private:
  struct Solver;

  void factorise();

  std::vector<Index> roots_;
  std::vector<Offset> positions_;
  std::unique_ptr<Solver> solver_;
};

}  // namespace subpix::stitch
