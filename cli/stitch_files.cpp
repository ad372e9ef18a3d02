#include "stitch_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "files.h"
#include "subpix/io/mosaic_file.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

std::string with_time(std::string name, int time, std::size_t digits) {
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  fs::path stem = fs::path(name).replace_extension();
  if (stem.extension() == ".ome" || stem.extension() == ".OME") stem.replace_extension();
  return name.insert(stem.native().size(), fmt::format("-t{:0{}}", time, digits));
}

/// Through links. The folder must exist, but the file need not.
bool lies_in(const std::string& file, const std::string& folder) {
  std::error_code error;
  const fs::path outer = fs::canonical(folder, error);
  if (error) return false;
  const fs::path inner = fs::weakly_canonical(fs::absolute(file), error);
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

}  // namespace

std::vector<std::string> OutputNames::results() const {
  std::vector<std::string> names{mosaic, positions, mist, fiji, seams};
  std::erase(names, "");
  return names;
}

std::vector<std::string> OutputNames::all() const {
  std::vector<std::string> names = results();
  report.add_to(names);
  std::erase(names, "");
  return names;
}

OutputNames OutputNames::for_slice(int time, int last) const {
  OutputNames names = *this;
  for (std::string* name : {&names.mosaic, &names.positions, &names.mist, &names.fiji, &names.seams,
                            &names.report.page, &names.report.preview}) {
    if (!name->empty()) *name = with_time(*name, time, std::to_string(last).size());
  }
  return names;
}

void OutputNames::check(bool overwrite) const {
  check_outputs(all(), overwrite);
  if (!mosaic.empty()) io::check_mosaic_name(mosaic, overwrite);
  for (const std::string& name : all()) {
    if (name != mosaic && lies_in(name, mosaic))
      throw InputError(fmt::format("{}: lies in {}, which is to be replaced", name, mosaic));
  }
}

void OutputNames::protect(const std::vector<std::string>& inputs) const {
  std::error_code absent;
  for (const std::string& output : all()) {
    const fs::file_status status = fs::status(output, absent);
    if (!fs::exists(status)) continue;
    protect_inputs({output}, {files_as_frame(inputs)});
    if (output != mosaic || !fs::is_directory(status)) continue;
    for (const std::string& input : inputs) {
      if (lies_in(input, output))
        throw InputError(fmt::format("{}: cannot be replaced, since it holds the input {}", output, input));
    }
  }
}

std::string find_reused(const std::string& name, std::optional<int> time) {
  std::error_code absent;
  if (name.empty() || !time || fs::exists(name, absent)) return name;
  // The run that wrote them may have had more slices, and so more digits.
  for (std::size_t digits = 1; digits <= std::numeric_limits<int>::digits10; ++digits) {
    if (std::string own = with_time(name, *time, digits); fs::exists(own, absent)) return own;
  }
  throw OptionError("reuse", fmt::format("neither {} nor {} exists", name, with_time(name, *time, 1)));
}

}  // namespace subpix::cli
