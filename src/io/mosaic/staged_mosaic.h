// What the writers of OME-TIFF and OME-Zarr share.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>

#include "io/staging/staged_file.h"
#include "subpix/io/mosaic_file.h"

namespace subpix::io {

/// Blocks are encoded in parallel, and then noted in order in a journal.
class StagedMosaic : public MosaicWriter {
 public:
  void begin(const MosaicShape& shape) final;
  [[nodiscard]] bool holds(Index plane, Index level, Pixel cell) const final;
  void read(Index plane, Index level, Pixel cell, void* pixels) const final;
  void commit() final;

 protected:
  /// A block in the output.
  struct StoredBlock {
    Index plane = 0;
    Index level = 0;
    Pixel cell;
    Index offset = 0;  ///< The block begins this many bytes into its file.
    Index bytes = 0;
    std::uint64_t sum = 0;
  };

  StagedMosaic(const Output& output, MosaicHeader header, bool overwrite, StagedFile::Kind kind);

  [[nodiscard]] StoredBlock describe(const MosaicBlock& block, std::span<const std::byte> encoded) const;
  void record_in_journal(const StoredBlock& block);

  virtual void prepare() {}
  /// Reads a block's encoded bytes, and returns false if its file lacks some of them.
  [[nodiscard]] virtual bool load(const StoredBlock& block, std::span<std::byte> encoded) const = 0;
  /// Gives the samples in their stored_type().
  virtual void decode(std::span<const std::byte> encoded, std::span<std::byte> pixels) const = 0;
  /// Takes account of a block that an earlier run wrote.
  virtual void adopt(const StoredBlock& block) = 0;

  MosaicHeader header_;
  StagedFile staged_;
  MosaicShape shape_;
  bool complete_ = false;

 private:
  Journal* journal_;
  std::map<std::array<Index, 4>, StoredBlock> held_;
};

[[nodiscard]] std::unique_ptr<MosaicWriter> create_ome_tiff(const Output& output, const MosaicHeader& header,
                                                            bool overwrite);
[[nodiscard]] std::unique_ptr<MosaicWriter> create_ome_zarr(const Output& output, const MosaicHeader& header,
                                                            bool overwrite);

}  // namespace subpix::io
