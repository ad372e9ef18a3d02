#include "stitch/network.h"

#include <Eigen/SparseCholesky>
#include <numeric>

#include "subpix/error.h"

namespace subpix::stitch {

struct Network::Solver : Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> {};

Network::Network(Index nodes, std::vector<Edge> all_edges)
    : edges(std::move(all_edges)), roots_(nodes), positions_(nodes) {
  std::iota(roots_.begin(), roots_.end(), 0);
  const auto root_of = [&](Index node) {
    while (roots_[node] != node) node = roots_[node] = roots_[roots_[node]];
    return node;
  };
  for (const Edge& edge : edges) {
    const Index a = root_of(edge.first);
    const Index b = root_of(edge.second);
    roots_[std::max(a, b)] = std::min(a, b);
  }
  for (Index node = 0; node < nodes; ++node) roots_[node] = root_of(node);
}

Network::~Network() = default;

Index Network::loops() const {
  Index loops = std::ssize(edges);
  for (Index node = 0; node < std::ssize(roots_); ++node) loops -= static_cast<Index>(roots_[node] != node);
  return loops;
}

void Network::solve() {
  const Index nodes = std::ssize(roots_);
  std::vector<Eigen::Triplet<double>> entries;
  const auto add = [&](Index row, Index col, const dsp::Symmetric& block) {
    entries.emplace_back(2 * row, 2 * col, block.down);
    entries.emplace_back(2 * row + 1, 2 * col + 1, block.across);
    entries.emplace_back(2 * row + 1, 2 * col, block.mixed);
    if (row != col) entries.emplace_back(2 * row, 2 * col + 1, block.mixed);
  };
  // For a correction to the last solution, which keeps rounding far below a pixel in the largest mosaic.
  Eigen::VectorXd pulls = Eigen::VectorXd::Zero(2 * nodes);
  for (const Edge& edge : edges) {
    const dsp::Symmetric& w = edge.weight;
    add(edge.first, edge.first, w);
    add(edge.second, edge.second, w);
    add(std::max(edge.first, edge.second), std::min(edge.first, edge.second), -1.0F * w);
    const Offset r = residual(edge);
    const Eigen::Vector2d pull(w.down * r.down + w.mixed * r.across, w.mixed * r.down + w.across * r.across);
    pulls.segment<2>(2 * edge.first) -= pull;
    pulls.segment<2>(2 * edge.second) += pull;
  }
  for (Index node = 0; node < nodes; ++node) {
    if (roots_[node] == node) add(node, node, {1, 1, 0});
  }
  Eigen::SparseMatrix<double> normal(2 * nodes, 2 * nodes);
  normal.setFromTriplets(entries.begin(), entries.end());
  if (!solver_) {
    solver_ = std::make_unique<Solver>();
    solver_->analyzePattern(normal);
  }
  solver_->factorize(normal);
  if (solver_->info() != Eigen::Success) throw Error("the tiles' positions cannot be solved for");
  const Eigen::VectorXd change = solver_->solve(pulls);
  for (Index node = 0; node < nodes; ++node)
    positions_[node] = positions_[node] + Offset{change[2 * node], change[2 * node + 1]};
}

}  // namespace subpix::stitch
