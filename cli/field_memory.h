// Fields that a command reads are held whole, which counts against --memory.
#pragma once

#include "files.h"
#include "subpix/io/field_file.h"
#include "subpix/memory.h"

namespace subpix::cli {

/// What is left once `input` is read. A raster of offsets, which has its reference's size, costs nothing.
[[nodiscard]] inline Execution besides_field(const Execution& execution, const io::Input& input) {
  constexpr Index kWindowBytes = 64;  // Its match, and the offsets with their holes filled.
  if (input.empty() || input.array || input.field) return execution;
  Size cells;
  try {
    cells = io::open_raster(input, {.band = 1})->info().size;
    if (cells == io::offsets_frame(input).size) return execution;
  } catch (const InputError&) {
    return execution;  // Reading it will say what is wrong, and for which flag.
  }
  return MemoryBudget(execution).reserve(kWindowBytes * cells.area(), "the field " + input.name).remaining();
}

}  // namespace subpix::cli
