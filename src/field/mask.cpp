#include "field/mask.h"

#include <cmath>

#include "core/samples.h"

namespace subpix {

std::vector<bool> mask_row(const ImageSource& mask, const Grid& grid, Index i) {
  const ImageInfo& info = mask.info();
  return with_sample_type(info.type, [&]<class T>(T /*type*/) {
    std::vector<T> row(info.size.cols);
    mask.read({grid.corner(i, 0).row + grid.window.rows / 2, 0, 1, info.size.cols}, row.data(),
              info.size.cols * Index{sizeof(T)});
    std::vector<bool> use(grid.count.cols);
    for (Index j = 0; j < grid.count.cols; ++j) {
      if constexpr (!kIsComplex<T>) {
        use[j] = std::fabs(decode(row[grid.corner(i, j).col + grid.window.cols / 2], no_data_of(info))) > 0;
      }
    }
    return use;
  });
}

}  // namespace subpix
