#include "offsets/shares.h"

#include <algorithm>
#include <cmath>

#include "core/message.h"
#include "core/rect.h"
#include "offsets/strips.h"

namespace subpix::offsets {
namespace {

Index strip_rows(const Grid& grid, int workers) {
  constexpr Index kStripsEach = 4;        // so that a slow or lost worker holds up little
  constexpr Index kLeastWindowsTall = 4;  // or margins that two strips condition would be most of the work
  constexpr Index kMostWindows = Index{1} << 20;  // a reply of 32 MiB
  const Index rows = std::max(ceil_div(grid.count.rows, kStripsEach * std::max(workers, 1)),
                              ceil_div(kLeastWindowsTall * grid.window.rows, grid.step.rows));
  return std::min(rows, ceil_div(kMostWindows, grid.count.cols));
}

std::vector<Offset> sampled(const OffsetSource* source, const Grid& grid) {
  std::vector<Offset> values(source != nullptr ? grid.count.area() : 0);
  for (Index i = 0; i * grid.count.cols < std::ssize(values); ++i) {
    source->sample(grid.centre(i, 0), static_cast<double>(grid.step.cols),
                   std::span(values).subspan(i * grid.count.cols, grid.count.cols));
  }
  return values;
}

std::string request_for(const Sweep& sweep, Index first_row, Index rows) {
  std::vector<Grid> grids = sweep.grids;
  for (Grid& grid : grids) {
    grid.start = grid.corner(first_row, 0);
    grid.count.rows = rows;
  }
  const Size count = grids.front().count;
  return Message()
      .put(sweep.reference.info().size)
      .put(sweep.secondary.info().size)
      .put_all(grids)
      .put(sweep.everywhere)
      .put(sweep.options.search)
      .put(sweep.widening)
      .put_all(sampled(sweep.prior, grids.front()))
      .put_all(sampled(sweep.search, grids.front()))
      .put_all(sweep.gradients.empty() ? sweep.gradients
                                       : sweep.gradients.subspan(first_row * count.cols, count.area()))
      .bytes();
}

}  // namespace

Correlator run_on_cluster(const Sweep& sweep, std::span<FieldSink* const> sinks, const Progress& progress) {
  const Size count = sweep.grids.front().count;
  const Index step = strip_rows(sweep.grids.front(), sweep.cluster->size());
  const auto rows_from = [&](Index row) { return std::min(step, count.rows - row); };
  Strips strips(sweep, sinks);
  const Index first = strips.done();
  std::vector<std::string> requests(ceil_div(count.rows - first, step));
  for (Index row = first; row < count.rows; row += step)
    requests[(row - first) / step] = request_for(sweep, row, rows_from(row));
  sweep.cluster->send(requests);

  Watch watch(progress, count.rows);
  watch.advance(first);
  Correlator correlator = Correlator::direct;
  std::vector<std::vector<Match>> matches(sinks.size());
  for (Index row = first; row < count.rows; row += step) {
    const std::string bytes = await_reply(*sweep.cluster, watch);
    MessageReader reply(bytes);
    correlator = reply.get<Correlator>();
    for (std::vector<Match>& one : matches) {
      one = reply.get_all<Match>();
      MessageReader::require(std::ssize(one) == rows_from(row) * count.cols);
    }
    strips.add({row, 0, rows_from(row), count.cols}, rows_from(row), matches);
    watch.advance(rows_from(row));
  }
  watch.report();
  return correlator;
}

void Share::Listed::sample(Point first, double /*spacing*/, std::span<Offset> out) const {
  const Index row = std::llround((first.row - grid.centre(0, 0).row) / static_cast<double>(grid.step.rows));
  std::copy_n(values.begin() + row * grid.count.cols, out.size(), out.begin());
}

Share::Share(const Sweep& whole, std::string_view request) : sweep_(whole) {
  MessageReader reader(request);
  for (const ImageSource* image : {&whole.reference, &whole.secondary}) {
    if (reader.get<Size>() != image->info().size)
      throw InputError("the images differ in size from those of the run that asked for this part");
  }
  sweep_.grids = reader.get_all<Grid>();
  MessageReader::require(!sweep_.grids.empty() && sweep_.grids.front().window == whole.options.window);
  const Grid& grid = sweep_.grids.front();
  sweep_.everywhere = reader.get<std::size_t>();
  sweep_.options.search = reader.get<Size>();
  sweep_.widening = reader.get<Index>();
  const auto listed = [&](Listed& list) {
    list.grid = grid;
    list.values = reader.get_all<Offset>();
    MessageReader::require(list.values.empty() || std::ssize(list.values) == grid.count.area());
    return list.values.empty() ? nullptr : &list;
  };
  sweep_.prior = listed(prior_);
  sweep_.search = listed(search_);
  gradients_ = reader.get_all<std::optional<Gradient>>();
  MessageReader::require(gradients_.empty() || std::ssize(gradients_) == grid.count.area());
  sweep_.gradients = gradients_;
  sweep_.cluster = nullptr;
}

std::string Share::answer(Backend& backend, const Execution& execution, const Progress& progress) const {
  Correlator correlator{};
  const std::vector<Field> fields = collect(sweep_, backend, execution, progress, &correlator);
  Message reply;
  reply.put(correlator);
  for (const Field& field : fields) reply.put_all(field.matches);
  return reply.bytes();
}

}  // namespace subpix::offsets
