#include "mosaic/assemble.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/pipeline.h"
#include "core/pool.h"
#include "core/samples.h"
#include "core/watch.h"
#include "mosaic/canvas.h"
#include "mosaic/pyramid.h"
#include "mosaic/rows.h"
#include "mosaic/tile_cache.h"

namespace subpix::mosaic {
namespace {

/// One plane's way through the schedule. Neighbouring blocks share tiles, so threads that read a tile only
/// when they needed it would wait for each other. Instead each task reads the tiles that a later block is the
/// first to need, and then composes a block whose tiles were read earlier.
template <class Real>
class PlanePipeline {
 public:
  PlanePipeline(const Inputs& inputs, const MemoryShares& shares, std::span<const Step> steps, Index plane,
                MosaicSink& sink)
      : inputs_(inputs),
        shares_(shares),
        steps_(steps),
        plane_(plane),
        ramps_(make_ramps(inputs)),
        cache_(inputs, shares.cache_bytes),
        pyramid_(inputs.shape, plane, sink),
        tasks_(shares.slots),
        rims_(inputs.placements.size()) {
    for (Index sample = 0; sample < inputs.shape.samples; ++sample)
      shadings_.emplace_back(inputs.options, plane * inputs.shape.samples + sample);
    for (int thread = 0; thread < shares.threads; ++thread)
      workers_.push_back({Canvas<Real>(inputs, ramps_), std::vector<std::byte>(inputs.shape.block_bytes())});
    pool_.reset(workers_);
  }

  ReadCounts run(Watch& watch) {
    const Index restored = pyramid_.restore(steps_);
    steps_ = steps_.subspan(restored);
    watch.advance(restored);
    Index next = -shares_.slots;
    const auto begin = [&](int slot) { return prepare(tasks_[slot], next++); };
    const auto work = [&](int slot) {
      const Task& task = tasks_[slot];
      for (CachedTile* tile : task.to_read) tile->load(inputs_, plane_);
      if (task.step != nullptr) pool_.lend([&](Worker& worker) { compose(task, worker); });
    };
    const auto end = [&](int slot) {
      const Step* step = tasks_[slot].step;
      if (step == nullptr) return watch.advance(0);
      pyramid_.finish(step->cell);
      for (const TileUse& use : step->uses) {
        if (use.next_step == kNever) rims_[use.tile].samples.clear();
      }
      watch.advance(1);
    };
    run_pipeline(shares_.threads, shares_.slots, begin, work, end);
    return {reads_ * inputs_.shape.samples, std::ranges::count_if(rims_, &TileRims::padded)};
  }

 private:
  /// The cached tile for each use of a step, or null for a tile that the cache has no room for.
  using Pinned = std::vector<CachedTile*>;

  struct Task {
    std::vector<CachedTile*> to_read;
    const Step* step = nullptr;  ///< The step to compose, or null while the reading gets ahead.
    Pinned tiles;
  };

  struct Worker {
    Canvas<Real> canvas;
    std::vector<std::byte> block;
  };

  /// A tile's padding is found once, and kept until its last block is done.
  struct TileRims {
    std::mutex mutex;
    std::vector<std::shared_ptr<const Rim>> samples;
    bool padded = false;
  };

  /// Returns the tile's rim, or null if it has no padding. Each tile's samples must be asked for in order.
  std::shared_ptr<const Rim> rim_of(Index tile, Index sample, const ImageSource& source) {
    if (inputs_.shape.labels) return nullptr;
    TileRims& own = rims_[tile];
    const std::scoped_lock lock(own.mutex);
    if (sample == std::ssize(own.samples)) {
      Padding padding = Padding::of_constant(source);
      own.padded |= !padding.empty();
      own.samples.push_back(padding.empty() ? nullptr : std::make_shared<Rim>(std::move(padding)));
    }
    return own.samples[sample];
  }

  bool prepare(Task& task, Index step) {
    if (step == std::ssize(steps_)) return false;
    for (CachedTile* tile : task.tiles) {
      if (tile != nullptr) cache_.release(*tile);
    }
    task = {};
    if (const Index later = step + shares_.slots; later < std::ssize(steps_)) {
      Pinned& pinned = ahead_.emplace_back();
      for (const TileUse& use : steps_[later].uses) {
        const TileCache::Pin pin = cache_.pin(use);
        pinned.push_back(pin.tile);
        if (pin.is_new) task.to_read.push_back(pin.tile);
        if (pin.is_new || pin.tile == nullptr) ++reads_;
      }
    }
    if (step >= 0) {
      task.step = &steps_[step];
      task.tiles = std::move(ahead_.front());
      ahead_.pop_front();
    }
    return true;
  }

  void compose(const Task& task, Worker& worker) {
    const MosaicShape& shape = inputs_.shape;
    const Rect area = block_area(shape, 0, task.step->cell);
    if (area.area() < shape.block * shape.block) std::ranges::fill(worker.block, std::byte{0});
    for (Index sample = 0; sample < shape.samples; ++sample) {
      worker.canvas.clear(area);
      for (std::size_t k = 0; k < task.tiles.size(); ++k) {
        const Index tile = task.step->uses[k].tile;
        const auto add = [&](const ImageSource& source) {
          worker.canvas.add(source, inputs_.placements[tile], shadings_[sample],
                            rim_of(tile, sample, source).get());
        };
        if (task.tiles[k] != nullptr) {
          add(task.tiles[k]->load(inputs_, plane_)[sample]);
        } else {
          add(*inputs_.open(tile, plane_ * shape.samples + sample));
        }
      }
      worker.canvas.store(&worker.block[sample * sample_bytes(shape.type)]);
    }
    round_to_integers(shape, worker.block.data());
    pyramid_.add(task.step->cell, worker.block.data());
  }

  const Inputs& inputs_;
  const MemoryShares& shares_;
  std::span<const Step> steps_;
  Index plane_;
  Ramps ramps_;
  std::vector<Shading> shadings_;  ///< The shading of each sample.
  TileCache cache_;
  Pyramid pyramid_;
  std::vector<Task> tasks_;     ///< The task in each slot of the pipeline.
  std::vector<TileRims> rims_;  ///< The rims of each tile.
  std::deque<Pinned> ahead_;    ///< The tiles of the steps that have been read for, but not begun.
  std::vector<Worker> workers_;
  Pool<Worker> pool_;
  Index reads_ = 0;
};

}  // namespace

ReadCounts assemble(const Inputs& inputs, const MemoryShares& shares, MosaicSink& sink,
                    const Progress& progress) {
  const std::vector<Step> steps = schedule(inputs.placements, inputs.shape.blocks(0), inputs.shape.block);
  Watch watch(progress, inputs.shape.planes * std::ssize(steps));
  watch.report();
  ReadCounts all;
  for (Index plane = 0; plane < inputs.shape.planes; ++plane) {
    const ReadCounts own = is_double(inputs.shape.type)
                               ? PlanePipeline<double>(inputs, shares, steps, plane, sink).run(watch)
                               : PlanePipeline<float>(inputs, shares, steps, plane, sink).run(watch);
    all = {all.reads + own.reads, std::max(all.padded_tiles, own.padded_tiles)};
  }
  watch.report();
  return all;
}

}  // namespace subpix::mosaic
