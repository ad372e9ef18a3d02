#include "files.h"
#include "job.h"
#include "subpix/io/image_file.h"

namespace subpix::python {
namespace {

class CopyCommand final : public cli::Command {
 public:
  [[nodiscard]] About about() const override { return {"copy", "", ""}; }

  void declare(cli::Flags& flags) override {
    flags.add_positional("IMAGE", input_, "");
    flags.add_output(output_, "");
    image_.declare(flags, "--", "From 1; by default all are read");
  }

  [[nodiscard]] cli::Summary run(const cli::Common& common) override {
    cli::check_outputs(io::image_files(output_), common.overwrite);
    std::vector<std::unique_ptr<io::Raster>> bands;
    if (image_.band) {
      bands.push_back(image_.open(input_));
    } else {
      bands = io::open_bands(input_, image_.options(input_.name));
    }
    const io::Frame& frame = bands.front()->frame();
    io::ImageHeader header{bands.front()->info(), {}, bands.front()->georeference()};
    for (const auto& band : bands) header.bands.push_back(band->label());
    header.metadata = frame.metadata;
    header.metadata.insert(header.metadata.end(), frame.grid_metadata.begin(), frame.grid_metadata.end());
    cli::protect_inputs(io::image_files(output_), {frame});
    // A source drops NaN as its no-data value, since NaN is always missing; the file should still declare it.
    if (input_.array && !header.info.no_data) header.info.no_data = input_.array->no_data;

    io::ImageWriter writer(output_, header, common.overwrite);
    for (int k = 0; k < std::ssize(bands); ++k) {
      writer.copy(k, *bands[k], common.execution, [&](double done) {
        return common.progress((k + done) / static_cast<double>(bands.size()));
      });
    }
    writer.commit();
    return cli::Summary("");
  }

 private:
  io::Input input_;
  io::Output output_;
  cli::ImageFlags image_;
};

}  // namespace

std::unique_ptr<cli::Command> copy_command() {
  return std::make_unique<CopyCommand>();
}

}  // namespace subpix::python
