// Which files an image's name stands for, so that a batch can check all its pairs before it runs one.
#include "io/staging/run_manifest.h"
#include "job.h"
#include "subpix/io/image_file.h"
#include "workflow/inputs/inputs.h"
#include "workflow/schema/builder.h"

namespace subpix::python {
namespace {

using namespace nb::literals;

/// The names are listed as bytes, since file names need not be UTF-8.
nb::list listed(const std::vector<std::string>& files) {
  nb::list all;
  for (const std::string& file : files) all.append(nb::bytes(file.data(), file.size()));
  return all;
}

/// Lists the files behind an input, such as its header or a VRT's sources.
class InputFiles final : public Job {
 public:
  InputFiles() {
    workflow::SchemaBuilder builder;
    builder.add_positional("image", "IMAGE", input_, "");
    workflow::add_image(builder, image_);
    schema = builder.finish();
  }

  [[nodiscard]] nb::list run() const { return listed(files()); }

 private:
  [[nodiscard]] std::vector<std::string> files() const {
    const Unlock unlocked;
    return workflow::open_image(input_, image_)->frame().files;
  }

  io::Input input_;
  workflow::ImageOptions image_;
};

/// Returns a text that changes when the file or folder does. Resuming compares the same one.
std::string state_of(const nb::bytes& name) {
  const std::string file = text_of(name);
  const Unlock unlocked;
  return io::RunManifest({{}, {file}}, 0).inputs.at(file);
}

}  // namespace

void bind_file_lists(nb::module_& module) {
  nb::class_<InputFiles, Job>(module, "InputFiles").def(nb::init<>()).def("run", &InputFiles::run);
  module.def(
      "image_files", [](const nb::bytes& name) { return listed(io::image_files(text_of(name))); }, "name"_a);
  module.def("state_of", state_of, "file"_a);
}

}  // namespace subpix::python
