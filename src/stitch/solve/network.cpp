#include "stitch/solve/network.h"

#include <Eigen/SparseCholesky>
#include <numeric>
#include <utility>

#include "subpix/error.h"

namespace subpix::stitch {

// This is Tarjan's depth-first search. It keeps a stack of its own, since a scan may have half a million
// tiles.
std::vector<bool> bridges(Index nodes, std::span<const Edge> edges) {
  std::vector<std::vector<Index>> waiting(nodes);
  for (Index k = 0; k < std::ssize(edges); ++k) {
    waiting[edges[k].first].push_back(k);
    waiting[edges[k].second].push_back(k);
  }
  std::vector<bool> found(edges.size());
  std::vector<Index> depth(nodes, -1);
  std::vector<Index> highest(nodes);  // The least depth that an edge from each node's subtree reaches.
  std::vector<std::pair<Index, Index>> path;  // Each node, and the edge that led to it.
  for (Index root = 0; root < nodes; ++root) {
    if (depth[root] >= 0) continue;
    depth[root] = 0;
    path.emplace_back(root, -1);
    while (!path.empty()) {
      const auto [node, entry] = path.back();
      if (waiting[node].empty()) {
        path.pop_back();
        if (path.empty()) break;
        found[entry] = highest[node] == depth[node];
        highest[path.back().first] = std::min(highest[path.back().first], highest[node]);
        continue;
      }
      const Index edge = waiting[node].back();
      waiting[node].pop_back();
      const Index other = edges[edge].first + edges[edge].second - node;
      if (depth[other] < 0) {
        depth[other] = highest[other] = depth[node] + 1;
        path.emplace_back(other, edge);
      } else if (edge != entry) {
        highest[node] = std::min(highest[node], depth[other]);
      }
    }
  }
  return found;
}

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

// The solver is conjugate gradients, preconditioned by the same graph with each weight made isotropic. That
// system has half the unknowns and takes an eighth of the time to factorise, and where the weights are
// isotropic it gives the answer at once.
void Network::solve() {
  constexpr double kLastStep = 1e-8;  // The solve ends once no node would move by this many pixels.
  constexpr int kMostSteps = 1000;
  using Pairs = Eigen::Matrix<double, Eigen::Dynamic, 2>;
  factorise();

  const Index nodes = std::ssize(roots_);
  const auto pulls_of = [&](const auto& stretch) {
    Pairs pulls = Pairs::Zero(nodes, 2);
    for (const Edge& edge : edges) {
      const dsp::Symmetric& w = edge.weight;
      const Offset r = stretch(edge);
      const Eigen::RowVector2d pull(w.down * r.down + w.mixed * r.across,
                                    w.mixed * r.down + w.across * r.across);
      pulls.row(edge.first) -= pull;
      pulls.row(edge.second) += pull;
    }
    return pulls;
  };
  Pairs pulls = pulls_of([&](const Edge& edge) { return residual(edge); });
  Pairs direction = Pairs::Zero(nodes, 2);
  double last_energy = 1;
  for (int step = 0; step < kMostSteps; ++step) {
    const Pairs guess = solver_->solve(pulls);
    if (guess.cwiseAbs().maxCoeff() < kLastStep) return;
    const double energy = guess.cwiseProduct(pulls).sum();
    direction = guess + energy / std::exchange(last_energy, energy) * direction;
    const auto of = [&](Index node) { return Offset{direction(node, 0), direction(node, 1)}; };
    const Pairs response = pulls_of([&](const Edge& edge) { return of(edge.second) - of(edge.first); });
    const double distance = energy / direction.cwiseProduct(response).sum();
    for (Index node = 0; node < nodes; ++node) positions_[node] = positions_[node] + distance * of(node);
    pulls -= distance * response;
  }
}

void Network::factorise() {
  const Index nodes = std::ssize(roots_);
  std::vector<Eigen::Triplet<double>> entries;
  for (const Edge& edge : edges) {
    const double weight = (double{edge.weight.down} + edge.weight.across) / 2;
    entries.emplace_back(edge.first, edge.first, weight);
    entries.emplace_back(edge.second, edge.second, weight);
    entries.emplace_back(std::max(edge.first, edge.second), std::min(edge.first, edge.second), -weight);
  }
  for (Index node = 0; node < nodes; ++node) {
    if (roots_[node] == node) entries.emplace_back(node, node, 1);
  }
  Eigen::SparseMatrix<double> laplacian(nodes, nodes);
  laplacian.setFromTriplets(entries.begin(), entries.end());
  if (!solver_) {
    solver_ = std::make_unique<Solver>();
    solver_->analyzePattern(laplacian);
  }
  solver_->factorize(laplacian);
  if (solver_->info() != Eigen::Success) throw Error("the tiles' positions cannot be solved for");
}

}  // namespace subpix::stitch
