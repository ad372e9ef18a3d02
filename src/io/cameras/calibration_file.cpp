// Middlebury's file is lines of a key and its numbers, and OpenCV's is YAML but for its first line.
#include "subpix/io/depth_files.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Names = std::initializer_list<const char*>;

using Entries = std::map<std::string, YAML::Node>;  // The keys are in lower case.

/// Returns the lines `key=value`. A matrix there is a sequence of words, such as [1 0; 0 1].
Entries middlebury_entries(const std::string& text) {
  Entries entries;
  for (const std::string_view line : split_trimmed(text, '\n')) {
    const std::size_t mark = line.find('=');
    if (mark == std::string_view::npos) continue;
    std::string value(line.substr(mark + 1, line.find('#') - mark - 1));
    std::ranges::replace_if(
        value, [](char letter) { return std::string_view("[],;\t").find(letter) != std::string_view::npos; },
        ' ');
    YAML::Node words(YAML::NodeType::Sequence);
    for (const std::string_view word : split_trimmed(value, ' ')) {
      if (!word.empty()) words.push_back(std::string(word));
    }
    entries[lower_case(trimmed(line.substr(0, mark)))].reset(words);
  }
  return entries;
}

/// Throws YAML::Exception. Files that were joined count as one document.
Entries yaml_entries(std::string text) {
  // No strict parser takes OpenCV's directive, "%YAML:1.0", so directives and markers become comments.
  text.insert(0, 1, '\n');
  for (const char* start : {"\n%", "\n---", "\n..."}) {
    for (std::size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1))
      text[at + 1] = '#';
  }
  Entries entries;
  if (const YAML::Node document = YAML::Load(text); document.IsMap()) {
    for (const auto& entry : document) entries[lower_case(entry.first.Scalar())].reset(entry.second);
  }
  return entries;
}

class CalibrationReader {
 public:
  CalibrationReader(const std::string& path, Size image) : path_(path), image_(image) {
    std::string text = read_text(path, kCalibrationSizeLimit);
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    if (trimmed(text).starts_with('<'))
      refuse("is XML; give OpenCV's FileStorage a name that ends in .yml, and it writes YAML");
    entries_ = middlebury_entries(text);
    if (entries_.contains("cam0")) return;
    try {
      entries_ = yaml_entries(std::move(text));
    } catch (const YAML::Exception& error) {
      // The parser counts lines from 0, and was given an empty one first.
      refuse(fmt::format("is neither Middlebury's calib.txt nor YAML; at line {}: {}", error.mark.line,
                         valid_utf8(error.msg)));
    }
  }

  [[nodiscard]] CalibrationFile read() const {
    CalibrationFile file = entries_.contains("cam0") ? middlebury() : opencv();
    check_size(file.calibration);
    return file;
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw InputError(path_ + ": " + cause); }

  /// Takes a number, or sequences of them that are nested at most `depth` deep.
  void collect(const YAML::Node& node, const char* name, int depth, std::vector<double>& values) const {
    constexpr std::size_t kMost = 1000;  // Aliases let a small file repeat a sequence very often.
    if (node.IsScalar() && values.size() < kMost)
      return values.push_back(require_number(node.Scalar(), path_, fmt::format("a value of {}", name)));
    if (!node.IsSequence() || node.size() == 0 || depth == 0)
      refuse(fmt::format("{} is not a number or a small matrix", name));
    for (const YAML::Node& part : node) collect(part, name, depth - 1, values);
  }

  /// Returns the numbers under the first of these names that the file has, or nothing if it has none.
  [[nodiscard]] std::optional<std::vector<double>> find(Names names) const {
    for (const char* name : names) {
      const auto entry = entries_.find(lower_case(name));
      if (entry == entries_.end()) continue;
      const YAML::Node& given = entry->second;
      const bool matrix = given.IsMap() && given["data"].IsDefined();
      std::vector<double> values;
      collect(matrix ? given["data"] : given, name, 2, values);
      return values;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<double> numbers(Names names, std::initializer_list<std::size_t> counts) const {
    const std::optional<std::vector<double>> values = find(names);
    if (!values) {
      refuse(fmt::format(
          "has no {}; Middlebury's calib.txt has cam0, cam1 and baseline, and OpenCV's YAML has M1, D1, "
          "M2, D2, R and T, in one file",
          *names.begin()));
    }
    if (std::ranges::find(counts, values->size()) == counts.end())
      refuse(fmt::format("{} has {} numbers, and not {}", *names.begin(), values->size(), *counts.begin()));
    return *values;
  }

  [[nodiscard]] std::optional<double> number(Names names) const {
    return find(names) ? std::optional(numbers(names, {1})[0]) : std::nullopt;
  }

  [[nodiscard]] Lens lens(Names matrix) const {
    const std::vector<double> k = numbers(matrix, {9});
    if (!(k[0] > 0 && k[4] > 0) || k[1] != 0 || k[3] != 0 || k[6] != 0 || k[7] != 0 || k[8] != 1)
      refuse(fmt::format("{} is not of the form [fx 0 cx; 0 fy cy; 0 0 1]", *matrix.begin()));
    return {{k[4], k[0]}, {k[5], k[2]}};
  }

  [[nodiscard]] Lens lens(Names matrix, Names distortion) const {
    Lens own = lens(matrix);
    const std::vector<double> terms = numbers(distortion, {5, 4, 8, 12, 14});
    const auto modelled = terms.begin() + std::min(std::ssize(terms), std::ssize(own.distortion));
    if (std::any_of(modelled, terms.end(), [](double term) { return term != 0; }))
      refuse(fmt::format("{} has the terms of a tilted sensor, which are not modelled", *distortion.begin()));
    std::copy(terms.begin(), modelled, own.distortion.begin());
    return own;
  }

  [[nodiscard]] CalibrationFile middlebury() const {
    CalibrationFile file{{lens({"cam0"}), lens({"cam1"})}};
    StereoCalibration& rig = file.calibration;
    rig.translation[0] = -numbers({"baseline"}, {1})[0];
    if (!(rig.translation[0] < 0)) refuse("baseline is not above 0");
    if (const std::optional<double> shift = number({"doffs"}))
      rig.right.principal_point.col = rig.left.principal_point.col + *shift;
    if (const std::optional<double> most = number({"ndisp"}); most > 0) file.range = {0, *most};
    return file;
  }

  [[nodiscard]] CalibrationFile opencv() const {
    for (const char* key : {"distortion_model", "fisheye_model", "model"}) {
      const auto entry = entries_.find(key);
      if (entry == entries_.end()) continue;
      const std::string model = lower_case(entry->second.Scalar());
      if (model == "1" || model.find("fisheye") != std::string::npos ||
          model.find("equidistant") != std::string::npos)
        refuse("is for fisheye lenses, which are not modelled");
    }
    StereoCalibration rig{lens({"M1", "K1", "cameraMatrix1"}, {"D1", "distCoeffs1"}),
                          lens({"M2", "K2", "cameraMatrix2"}, {"D2", "distCoeffs2"})};
    std::ranges::copy(numbers({"R"}, {9}), rig.rotation.begin());
    std::ranges::copy(numbers({"T"}, {3}), rig.translation.begin());
    return {rig};
  }

  void check_size(const StereoCalibration& rig) const {
    std::optional<double> rows = number({"height", "image_height"});
    std::optional<double> cols = number({"width", "image_width"});
    if (const Names both{"imageSize", "image_size"}; find(both)) {
      cols = numbers(both, {2})[0];
      rows = numbers(both, {2})[1];
    }
    const Offset size{static_cast<double>(image_.rows), static_cast<double>(image_.cols)};
    if (rows && cols) {
      if (Offset{*rows, *cols} != size)
        refuse(fmt::format("is for images of {}x{} pixels, but these are {}x{}", *rows, *cols, image_.rows,
                           image_.cols));
      return;
    }
    // Images that were resized or turned after calibration have their middle far from the principal point.
    constexpr double kOffCentre = 0.14;
    const Point middle{(rig.left.principal_point.row + rig.right.principal_point.row) / 2,
                       (rig.left.principal_point.col + rig.right.principal_point.col) / 2};
    if (std::abs(middle.row / size.down - 0.5) > kOffCentre ||
        std::abs(middle.col / size.across - 0.5) > kOffCentre) {
      refuse(fmt::format(
          "seems to be for images of about {:.0f}x{:.0f} pixels, but these are {}x{}; if it is for "
          "them, add image_width and image_height to it",
          2 * middle.row, 2 * middle.col, image_.rows, image_.cols));
    }
  }

  const std::string& path_;
  Size image_;
  Entries entries_;
};

}  // namespace

CalibrationFile read_calibration(const std::string& path, Size image) {
  return CalibrationReader(path, image).read();
}

}  // namespace subpix::io
