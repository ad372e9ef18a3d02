#include "workflow/stitch/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "workflow/run/protection.h"

namespace subpix::workflow {
namespace {

namespace fs = std::filesystem;

std::string with_time(std::string name, int time, std::size_t digits) {
  while (name.size() > 1 && name.ends_with('/')) name.pop_back();
  fs::path stem = fs::path(name).replace_extension();
  if (stem.extension() == ".ome" || stem.extension() == ".OME") stem.replace_extension();
  return name.insert(stem.native().size(), fmt::format("-t{:0{}}", time, digits));
}

/// Links are followed. The folder must exist, but the file need not.
bool lies_in(const std::string& file, const std::string& folder) {
  std::error_code error;
  const fs::path outer = fs::canonical(folder, error);
  if (error) return false;
  const fs::path inner = fs::weakly_canonical(fs::absolute(file), error);
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

}  // namespace

std::vector<std::string> result_files(const StitchOutputs& outputs) {
  std::vector<std::string> names{outputs.mosaic.path(), outputs.positions, outputs.mist, outputs.fiji,
                                 outputs.seams};
  std::erase(names, "");
  return names;
}

std::vector<std::string> all_files(const StitchOutputs& outputs) {
  std::vector<std::string> names = result_files(outputs);
  names.insert(names.end(), {outputs.report.page, outputs.report.preview});
  std::erase(names, "");
  return names;
}

StitchOutputs outputs_of_slice(StitchOutputs outputs, int time, int last) {
  for (std::string* name : {&outputs.mosaic.name, &outputs.positions, &outputs.mist, &outputs.fiji,
                            &outputs.seams, &outputs.report.page, &outputs.report.preview}) {
    if (!name->empty()) *name = with_time(*name, time, std::to_string(last).size());
  }
  return outputs;
}

void check_stitch_outputs(const StitchOutputs& outputs, bool overwrite) {
  const std::string mosaic = outputs.mosaic.path();
  check_outputs(all_files(outputs), overwrite);
  if (!mosaic.empty()) io::check_mosaic_name(mosaic, overwrite);
  for (const std::string& name : all_files(outputs)) {
    if (name != mosaic && lies_in(name, mosaic))
      throw InputError(fmt::format("{}: lies in {}, which is to be replaced", name, mosaic));
  }
}

void protect_scan(const StitchOutputs& outputs, const std::vector<std::string>& inputs) {
  std::error_code absent;
  for (const std::string& output : all_files(outputs)) {
    const fs::file_status status = fs::status(output, absent);
    if (!fs::exists(status)) continue;
    protect_inputs({output}, {files_as_frame(inputs)});
    if (output != outputs.mosaic.path() || !fs::is_directory(status)) continue;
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

}  // namespace subpix::workflow
