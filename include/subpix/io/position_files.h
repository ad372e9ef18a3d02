// Files of tile positions, and the table of seams. Link subpix::io.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "subpix/io/scan_files.h"
#include "subpix/seam.h"

namespace subpix::io {

enum class PositionFormat : std::uint8_t { csv, mist, fiji };

struct SavedPositions {
  /// Each tile's position, moved so that the least row and the least column are 0.
  std::vector<Point> positions;
  /// Tiles were matched by cell because no name matched, as with another channel's files.
  bool by_cell = false;
  std::vector<std::string> warnings{};
  /// The factor by which the positions were multiplied, since they were found on tiles with pixels of another
  /// size.
  Offset scale{1, 1};
};

/// Reads positions from a file in any PositionFormat, or takes the stage positions if `path` is the scan's
/// own layout. Tiles are matched by base name or, if no name matches, by cell. Throws InputError for a tile
/// that only the scan or only the file has, or for two tiles on one place.
[[nodiscard]] SavedPositions read_positions(const std::string& path, const ScanFiles& scan);

class StagedFile;

/// A text file about a scan's tiles. It names them relative to its own folder, and takes its name only on
/// commit().
class ScanTextFile {
 public:
  ScanTextFile(const ScanTextFile&) = delete;
  ScanTextFile& operator=(const ScanTextFile&) = delete;

  /// Gives the file its name. Call write() first.
  void commit();

 protected:
  ScanTextFile(const std::string& path, PositionFormat format, bool overwrite);
  ~ScanTextFile();

  void save(const std::string& text);

 private:
  std::unique_ptr<StagedFile> file_;
};

class PositionsWriter final : public ScanTextFile {
 public:
  /// Throws InputError if the file cannot be created, exists and may not be replaced, is named as another
  /// format, or has a format that cannot hold this scan's names or, for MIST, needs cells that the scan
  /// lacks.
  PositionsWriter(const std::string& path, PositionFormat format, const ScanFiles& scan, bool overwrite);

  /// Takes a position for each tile. The seams give MIST's `corr`, and may be empty.
  void write(std::span<const Point> positions, std::span<const Seam> seams = {});

 private:
  PositionFormat format_;
  std::vector<Tile> tiles_;
  std::vector<TileName> names_;
};

/// Writes a CSV with a row for each seam.
class SeamsWriter final : public ScanTextFile {
 public:
  /// Throws InputError if the file cannot be created, exists and may not be replaced, or is named as another
  /// format.
  SeamsWriter(const std::string& path, const ScanFiles& scan, bool overwrite);

  void write(std::span<const Seam> seams);

 private:
  std::vector<TileName> names_;
};

}  // namespace subpix::io
