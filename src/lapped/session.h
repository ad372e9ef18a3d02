// What a plan keeps from run to run: a back end, with its buffers by use.
#pragma once

#include <functional>
#include <map>

#include "core/backend_holder.h"
#include "lapped/backend.h"

namespace subpix::lapped {

/// What each of a back end's buffers holds.
enum class Purpose : std::uint8_t {
  centres,
  spectra,
  output,
  canvas,
  pairs,
  starts,
  filter,
  weights,
  cameras,
  views,
  scores,
  exposures,
  // There is one of each of the following for each shot.
  kernels,
  shifts,
  geometry,
  luminance,
  mended,
  halved,
  dense,  ///< Dense matching has many, which it numbers as shots.
  kinds
};

class Workspace {
 public:
  explicit Workspace(std::unique_ptr<Backend> own) : backend(std::move(own)) {}

  template <class T>
  [[nodiscard]] T* reserve(Purpose purpose, Index count, int shot = 0) {
    return static_cast<T*>(backend->reserve(number_of(purpose, shot), count * Index{sizeof(T)}));
  }

  void release(Purpose purpose, int shot = 0) { backend->release(number_of(purpose, shot)); }

  template <class T>
  void copy(T* to, const T* from, Index count) {
    if (count > 0 && to != from) backend->copy(to, 0, from, 0, count * Index{sizeof(T)}, 1);
  }

  template <class T>
  T* upload(Purpose purpose, const T* values, Index count, int shot = 0) {
    T* own = reserve<T>(purpose, count, shot);
    copy(own, values, count);
    return own;
  }
  template <class T>
  T* upload(Purpose purpose, const std::vector<T>& values, int shot = 0) {
    return upload(purpose, values.data(), std::ssize(values), shot);
  }

  /// Returns the caller's values where ops can read them, uploading them if need be.
  template <class T>
  [[nodiscard]] T* input(Purpose purpose, Span<T> values) {
    return backend->reaches(values.memory) ? values.data : upload(purpose, values.data, values.size);
  }

  /// Uploads a shot's kernels, unless they are the ones that it had last time.
  [[nodiscard]] KernelTable kernels(int shot, const std::optional<KernelGrid>& grid);

  /// Transforms the tiles at `count` centres, which are in the back end's memory, and returns their spectra.
  [[nodiscard]] std::vector<TileSpectrum> spectra(const ShotView& view, const Point* centres, Index count,
                                                  bool luminance);

  /// The bytes for what lies on the device alone. A GPU's memory is not the process's.
  [[nodiscard]] Index device_memory() const { return backend->spare_bytes().value_or(memory); }

  const std::unique_ptr<Backend> backend;
  Index memory = 0;  ///< The bytes of the back end's memory that a run aims to use.

 private:
  static int number_of(Purpose purpose, int shot) {
    return shot * static_cast<int>(Purpose::kinds) + static_cast<int>(purpose);
  }

  std::map<int, std::pair<std::shared_ptr<const KernelGrid::Data>, KernelTable>> kernels_;
};

class Session {
 public:
  explicit Session(const Execution& execution);
  ~Session();

  /// Chooses the device for this many transforms of a tile, or as images in device memory demand. The
  /// caller keeps `held` bytes of the memory allowed.
  void choose(double transforms, std::span<const ImageSource* const> images, Index held = 0);

  /// Calls work(workspace) on the job's threads, and waits for the device. Any `watch` can cancel an op.
  void run(const std::function<void(Workspace&)>& work, Watch* watch = nullptr);

  [[nodiscard]] Device device() const { return workspace_.device(); }
  [[nodiscard]] int threads() const { return execution_.threads; }

 private:
  struct Arena;

  Execution execution_;
  std::unique_ptr<Arena> arena_;
  BackendHolder<Workspace> workspace_;
};

}  // namespace subpix::lapped
