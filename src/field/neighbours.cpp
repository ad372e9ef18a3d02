#include "field/neighbours.h"

#include <tbb/task_arena.h>

#include <array>
#include <cmath>
#include <utility>

#include "core/median.h"
#include "core/parallel.h"
#include "field/collector.h"

namespace subpix {
namespace {

constexpr Index kReach = 2;
constexpr std::size_t kNeighbours = (2 * kReach + 1) * (2 * kReach + 1) - 1;

// Fewer neighbours than this have no trustworthy median. A corner of the grid has 8.
constexpr std::size_t kQuorum = 5;

float normalised_residual(float value, std::span<float> neighbours, float floor) {
  const float middle = median(neighbours);
  for (float& neighbour : neighbours) neighbour = std::fabs(neighbour - middle);
  return std::fabs(value - middle) / (median(neighbours) + floor);
}

}  // namespace

NeighbourRule reject_outliers(double threshold, float floor) {
  return [threshold, floor](Match& window, std::span<float> down, std::span<float> across) {
    if (window.status != Status::measured || down.size() < kQuorum) return;
    if (std::hypot(normalised_residual(window.down, down, floor),
                   normalised_residual(window.across, across, floor)) > threshold) {
      window = {.peak = window.peak, .snr = window.snr, .status = Status::outlier};
    }
  };
}

NeighbourRule reject_loners() {
  return [](Match& window, std::span<float> down, std::span<float> /*across*/) {
    if (window.status == Status::measured && down.size() < kQuorum) window = {.status = Status::outlier};
  };
}

NeighbourRule fill_holes() {
  return [](Match& window, std::span<float> down, std::span<float> across) {
    if (window.status == Status::measured || window.status == Status::masked || down.size() < kQuorum) return;
    window.down = median(down);
    window.across = median(across);
    window.filled = true;
  };
}

NeighbourFilter::NeighbourFilter(const Grid& grid, NeighbourRule rule, FieldSink& next)
    : count_(grid.count), spacing_(neighbour_spacing(grid)), rule_(std::move(rule)), next_(next) {}

Match NeighbourFilter::filtered(Index i, Index j) const {
  std::array<float, kNeighbours> down{};
  std::array<float, kNeighbours> across{};
  std::size_t found = 0;
  for (Index y = i - kReach * spacing_.rows; y <= i + kReach * spacing_.rows; y += spacing_.rows) {
    if (y < 0 || y >= count_.rows) continue;
    const std::vector<Match>& row = rows_[y - first_held_];
    for (Index x = j - kReach * spacing_.cols; x <= j + kReach * spacing_.cols; x += spacing_.cols) {
      if (x < 0 || x >= count_.cols || (y == i && x == j) || row[x].status != Status::measured) continue;
      down[found] = row[x].down;
      across[found++] = row[x].across;
    }
  }
  Match window = rows_[i - first_held_][j];
  rule_(window, std::span(down).first(found), std::span(across).first(found));
  return window;
}

void NeighbourFilter::write(Index first_row, std::span<const Match> rows) {
  for (auto row = rows.begin(); row != rows.end(); row += count_.cols)
    rows_.emplace_back(row, row + count_.cols);
  const Index received = first_row + std::ssize(rows) / count_.cols;
  const Index reach = kReach * spacing_.rows;
  const Index ready = received == count_.rows ? received : received - reach;
  if (ready <= written_) return;

  std::vector<Match> out((ready - written_) * count_.cols);
  tbb::this_task_arena::isolate([&] {
    parallel_for(std::ssize(out),
                 [&](Index k) { out[k] = filtered(written_ + k / count_.cols, k % count_.cols); });
  });
  next_.write(std::exchange(written_, ready), out);
  for (; first_held_ < ready - reach; ++first_held_) rows_.pop_front();
}

Field filtered_by_neighbours(const Field& field, NeighbourRule rule) {
  Field out{field.grid, {}};
  FieldCollector collector(out);
  NeighbourFilter(field.grid, std::move(rule), collector).write(0, field.matches);
  return out;
}

}  // namespace subpix
