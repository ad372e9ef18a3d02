// Gathers a streamed field in memory.
#pragma once

#include "core/buffer.h"
#include "subpix/field.h"

namespace subpix {

class FieldCollector final : public FieldSink {
 public:
  explicit FieldCollector(Field& field) : field_(field) {
    field.matches.reserve(field.grid.count.area());
    prefer_huge_pages(field.matches.data(), field.matches.capacity() * sizeof(Match));
  }
  void write(Index /*first_row*/, std::span<const Match> rows) override {
    field_.matches.insert(field_.matches.end(), rows.begin(), rows.end());
  }

 private:
  Field& field_;
};

}  // namespace subpix
