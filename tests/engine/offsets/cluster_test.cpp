// What a worker of a cluster accepts as a request.
#include "offsets/schedule/cluster.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/message.h"

namespace subpix::offsets {
namespace {

TEST(ClusterRequest, TakesOnlySitesThatLieOnItsGridInOrder) {
  constexpr Size kImage{64, 80};
  const std::vector<float> pixels(kImage.area());
  const ImageView image(pixels.data(), kImage);
  const auto sites_in_last_row = [&](const std::vector<Spot>& spots) {
    std::vector<Site> sites;
    sites.reserve(spots.size());
    for (const Spot spot : spots) sites.push_back({spot});
    Message request;
    request.put(kImage).put(kImage).put(Matching{}).put(Grid{{3, 4}, {0, 0}, {16, 16}, {32, 32}});
    request.put(CommonSearch{}).put_all(sites);
    sites.clear();
    ClusterRequest({image, image}, request.bytes()).sweep().place(2, sites);
    return sites.size();
  };
  EXPECT_EQ(sites_in_last_row({{0, 0}, {0, 3}, {2, 1}, {2, 3}}), 2);
  for (const Spot outside : {Spot{-1, 0}, Spot{0, -1}, Spot{3, 0}, Spot{0, 4}})
    EXPECT_THROW(sites_in_last_row({outside}), Error);
  for (const Spot next : {Spot{0, 3}, Spot{1, 1}, Spot{1, 2}})
    EXPECT_THROW(sites_in_last_row({{1, 2}, next}), Error);
}

}  // namespace
}  // namespace subpix::offsets
