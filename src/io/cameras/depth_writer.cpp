#include "subpix/io/depth_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>

#include "core/rect.h"
#include "io/staging/output_file.h"
#include "io/staging/staged_file.h"
#include "io/text_file.h"
#include "subpix/io/raster.h"

namespace subpix::io {
namespace {

static_assert(std::endian::native == std::endian::little, "both formats are written as little-endian");

/// Writes a file from its start to its end.
class Appender {
 public:
  Appender(const StagedFile& staged, std::string_view header)
      : file_(staged.temporary_path(), staged.path()) {
    append(std::as_bytes(std::span(header)));
  }

  void append(std::span<const std::byte> bytes) {
    file_.write(written_, bytes);
    written_ += std::ssize(bytes);
  }
  void close() { file_.close(); }

 private:
  OutputFile file_;
  Index written_ = 0;
};

/// Returns the values that are to be black and white.
std::pair<double, double> colour_limits(const std::vector<const ImageSource*>& bands) {
  constexpr Index kRows = 32;
  if (bands.empty() || bands.front()->info().type == SampleType::uint8) return {0, 255};
  const Size size = bands.front()->info().size;
  std::vector<double> sample;
  for (Index row = 0; row < size.rows; row += ceil_div(size.rows, kRows)) {
    for (const ImageSource* band : bands)
      std::ranges::copy_if(read_numbers(*band, {row, 0, 1, size.cols}), std::back_inserter(sample),
                           [](double value) { return std::isfinite(value); });
  }
  if (sample.empty()) return {0, 255};
  std::ranges::sort(sample);
  return {sample[sample.size() / 200], sample[sample.size() - 1 - sample.size() / 200]};
}

}  // namespace

std::optional<DepthFormat> depth_format(const Output& output) {
  const std::string ending = lower_case(std::filesystem::path(output.path()).extension().string());
  if (ending == ".pfm") return DepthFormat::pfm;
  if (ending == ".ply") return DepthFormat::ply;
  return std::nullopt;
}

DepthWriter::DepthWriter(const Output& output, bool overwrite)
    : staged_(std::make_unique<StagedFile>(output, overwrite)) {}
DepthWriter::~DepthWriter() = default;

void DepthWriter::write_pfm(std::span<const float> values, Size size) {
  Appender file(*staged_, fmt::format("Pf\n{} {}\n-1\n", size.cols, size.rows));
  std::vector<float> line(size.cols);
  for (Index row = size.rows - 1; row >= 0; --row) {
    std::ranges::replace_copy_if(
        values.subspan(row * size.cols, size.cols), line.begin(),
        [](float value) { return std::isnan(value); }, kInfinity);
    file.append(std::as_bytes(std::span(line)));
  }
  file.close();
}

void DepthWriter::write_ply(const PointCloud& cloud) {
  constexpr Index kStrip = 64;
  const Size size = cloud.size;
  const auto present = [](float depth) { return !std::isnan(depth); };
  Appender file(
      *staged_,
      fmt::format(
          "ply\nformat binary_little_endian 1.0\n"
          "comment x is to the right, y down and z forward, from the camera\n"
          "element vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
          "property float confidence\n{}end_header\n",
          std::ranges::count_if(cloud.depths, present),
          cloud.colours.empty() ? "" : "property uchar red\nproperty uchar green\nproperty uchar blue\n"));
  const auto [black, white] = colour_limits(cloud.colours);
  for (Index first = 0; first < size.rows; first += kStrip) {
    const Rect area = overlap({first, 0, kStrip, size.cols}, whole(size));
    std::vector<std::vector<double>> colours;
    colours.reserve(cloud.colours.size());
    for (const ImageSource* band : cloud.colours) colours.push_back(read_numbers(*band, area));
    std::vector<std::byte> bytes;
    for (Index k = 0; k < area.area(); ++k) {
      const float z = cloud.depths[first * size.cols + k];
      if (!present(z)) continue;
      const Pixel pixel{first + k / size.cols, k % size.cols};
      const Point ray = cloud.lens.ray_of({static_cast<double>(pixel.row), static_cast<double>(pixel.col)});
      const float numbers[] = {static_cast<float>(ray.col * z), static_cast<float>(ray.row * z), z,
                               cloud.confidences[first * size.cols + k]};
      const auto own = std::as_bytes(std::span(numbers));
      bytes.insert(bytes.end(), own.begin(), own.end());
      for (std::size_t colour = 0; colour < 3 && !colours.empty(); ++colour) {
        const double level = (colours[colour % colours.size()][k] - black) / (white - black);
        bytes.push_back(static_cast<std::byte>(level > 0 ? std::lrint(255 * std::min(level, 1.0)) : 0));
      }
    }
    file.append(bytes);
  }
  file.close();
}

void DepthWriter::commit() {
  staged_->commit();
}

}  // namespace subpix::io
