// A journal in a file. A record that a crash cut short or spoilt is known by its checksum, so nothing needs
// to wait for the disk.
#pragma once

#include <cstdint>

#include "io/staging/output_file.h"
#include "subpix/journal.h"

namespace subpix::io {

/// Returns the CRC-32 of `bytes`, continued from the checksum `before`.
[[nodiscard]] std::uint32_t checksum(std::span<const std::byte> bytes, std::uint32_t before = 0);

class JournalFile final : public Journal {
 public:
  /// Messages call the journal `name`.
  JournalFile(const std::string& path, std::string name)
      : file_(path, std::move(name)), left_(file_.size()) {}

  bool replay(const std::function<bool(std::string_view)>& take) override;
  void record(std::string_view bytes) override;

 private:
  void drop_the_rest();

  OutputFile file_;
  Index end_ = 0;  ///< The end of the last record that was replayed or added.
  Index left_;     ///< The bytes of the file that follow `end_`.
};

}  // namespace subpix::io
