#include "io/mosaic/staged_mosaic.h"

#include <utility>

#include "core/message.h"
#include "core/rect.h"
#include "io/mosaic/block_encoding.h"
#include "io/staging/journal_file.h"
#include "subpix/error.h"

namespace subpix::io {

StagedMosaic::StagedMosaic(const Output& output, MosaicHeader header, bool overwrite, StagedFile::Kind kind)
    : header_(std::move(header)),
      staged_(output, overwrite, kind),
      journal_(staged_.folder().journal("mosaic")) {}

void StagedMosaic::begin(const MosaicShape& shape) {
  header_.check(shape.channels());
  shape_ = shape;
  prepare();
  const auto take = [&](std::string_view record) {
    const auto block = MessageReader(record).get<StoredBlock>();
    MessageReader::require(
        block.plane < shape.planes && block.level < std::ssize(shape.levels) &&
        contains(whole(shape.blocks(block.level)), {block.cell.row, block.cell.col, 1, 1}));
    std::vector<std::byte> encoded(block.bytes);
    if (!load(block, encoded) || checksum(encoded) != block.sum) return false;
    held_[{block.plane, block.level, block.cell.row, block.cell.col}] = block;
    adopt(block);
    return true;
  };
  while (journal_ != nullptr && journal_->replay(take)) {
  }
}

bool StagedMosaic::holds(Index plane, Index level, Pixel cell) const {
  return held_.contains({plane, level, cell.row, cell.col});
}

void StagedMosaic::read(Index plane, Index level, Pixel cell, void* pixels) const {
  const StoredBlock& block = held_.at({plane, level, cell.row, cell.col});
  std::vector<std::byte> encoded(block.bytes);
  if (!load(block, encoded)) throw Error(staged_.path() + ": its unfinished file was changed");
  std::vector<std::byte> stored(stored_block_bytes(shape_));
  decode(encoded, stored);
  from_stored(shape_, stored, pixels);
}

StagedMosaic::StoredBlock StagedMosaic::describe(const MosaicBlock& block,
                                                 std::span<const std::byte> encoded) const {
  return {block.plane, block.level,         block.cell,
          0,           std::ssize(encoded), journal_ != nullptr ? checksum(encoded) : 0};
}

void StagedMosaic::record_in_journal(const StoredBlock& block) {
  if (journal_ != nullptr) journal_->record(Message().put(block).bytes());
}

void StagedMosaic::commit() {
  if (!complete_) throw Error(staged_.path() + ": the mosaic is not complete");
  staged_.commit();
}

}  // namespace subpix::io
