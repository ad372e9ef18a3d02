// A file pattern on the first line, and the layout's flags on the others, over a folder of empty files.
#include "fuzz/give_flags.h"
#include "fuzz/targets.h"
#include "io/scan/layouts/listing.h"
#include "workflow/stitch/steps.h"

namespace subpix::fuzz {
namespace {

std::string make_folder() {
  for (const char* name :
       {"r1_c1", "r1_c2", "r2_c1", "r10_c02", "r999999999_c999999999", "p1", "p2", "p3", "p06", "p0",
        "t1/p01", "t1/p02", "t3/p01", "t3/p100", "1111111111111111111111111111111111111111"}) {
    save(std::string("scan/") + name, "");
  }
  return scratch() + "/scan/";
}

}  // namespace

void patterns(std::string_view input) {
  static const std::string kFolder = make_folder();
  const std::string pattern(input.substr(0, input.find('\n')));
  // The first would leave the folder, and no command line holds the second.
  if (pattern.find("..") != std::string::npos || pattern.find('\0') != std::string::npos) return;
  workflow::StitchRequest request;
  give_flags(workflow::declare(request), input);
  request.layout = kFolder + pattern;
  const std::vector<int> times = workflow::times_to_stitch(request);
  if (!times.empty()) request.reading.time = times.back();
  const io::Listing listing = io::list_pattern(request.layout, request.reading);
  for (const io::ListedTile& entry : listing.entries) {
    const Pixel cell = entry.cell.value();
    promise(cell.row >= 0 && cell.row < listing.grid->rows && cell.col >= 0 && cell.col < listing.grid->cols,
            "a tile lies in the grid");
  }
}

}  // namespace subpix::fuzz
