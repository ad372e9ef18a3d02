// The outlier filter and hole filling.
#include "field/neighbours.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace subpix::test {
namespace {

/// A ramp with a 3 px step between columns 9 and 10.
Field faulted() {
  Field field{{{20, 20}, {0, 0}, {32, 32}, {64, 64}}, {}};
  for (int i = 0; i < 20; ++i) {
    for (int j = 0; j < 20; ++j) field.matches.push_back({.down = 0.05F * i, .across = j < 10 ? 0.0F : 3.0F});
  }
  return field;
}

Field filtered(const Field& field, const NeighbourRule& rule, Index rows_at_once) {
  struct Sink final : FieldSink {
    void write(Index first_row, std::span<const Match> rows) override {
      EXPECT_EQ(first_row * 20, std::ssize(matches));
      matches.insert(matches.end(), rows.begin(), rows.end());
    }
    std::vector<Match> matches;
  } sink;
  NeighbourFilter filter(field.grid, rule, sink);
  for (Index row = 0; row < 20; row += rows_at_once)
    filter.write(row, std::span(field.matches).subspan(20 * row, 20 * std::min(rows_at_once, 20 - row)));
  return {field.grid, sink.matches};
}

TEST(Neighbours, OutliersGoAndAFaultStays) {
  Field field = faulted();
  field.matches[0].down = 4;
  field.matches[7 * 20 + 15].across = -1;
  for (const Index rows : {1, 3, 20}) {
    const Field found = filtered(field, reject_outliers(3), rows);
    EXPECT_EQ(found.at(0, 0).status, Status::outlier);
    EXPECT_EQ(found.at(7, 15).status, Status::outlier);
    EXPECT_TRUE(std::isnan(found.at(7, 15).across));
    EXPECT_EQ(std::ranges::count(found.matches, Status::measured, &Match::status), 398);
  }
}

TEST(Neighbours, SmallHolesAreFilledAndSaySo) {
  Field field = faulted();
  field.matches[5 * 20 + 4] = {.status = Status::no_peak};
  field.matches[5 * 20 + 15] = {.status = Status::masked};
  std::fill(field.matches.begin() + 12 * 20, field.matches.end(), Match{.status = Status::no_data});
  const Field found = filtered(field, fill_holes(), 2);
  EXPECT_TRUE(found.at(5, 4).filled);
  EXPECT_EQ(found.at(5, 4).status, Status::no_peak);
  EXPECT_FLOAT_EQ(found.at(5, 4).down, 0.25F);
  EXPECT_FALSE(found.at(5, 15).filled);
  EXPECT_FALSE(found.at(16, 4).filled);
  EXPECT_FALSE(found.at(0, 0).filled);
}

}  // namespace
}  // namespace subpix::test
