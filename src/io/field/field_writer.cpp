#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include <gdal_priv.h>
#include "io/field/field_format.h"
#include "io/gdal_support.h"
#include "io/metadata/aux_file.h"
#include "io/staging/output_names.h"
#include "io/staging/staged_file.h"
#include "subpix/io/field_file.h"

namespace subpix::io {
namespace {

constexpr Index kStripCells = 16384;  // A strip holds 64 KiB of each band.

Grid checked(const std::string& path, const Grid& grid) {
  const auto [smallest, largest] = std::minmax(
      {grid.count.rows, grid.count.cols, grid.step.rows, grid.step.cols, grid.window.rows, grid.window.cols});
  if (smallest <= 0 || largest > std::numeric_limits<int>::max()) {
    throw InputError(path + ": the grid's count, step and window must be from 1 to 2^31 - 1");
  }
  return grid;
}

/// Readers find bands by name, so a derived band may not take that of an optional one either.
void check_derived(const std::string& path, const std::vector<DerivedBand>& derived, Size count) {
  std::set<std::string> names = {"", kStatusBand, kFilledBand, kCoherentBand, kWindowBand};
  for (const MeasurementBand& band : kMeasurementBands) names.insert(band.name);
  for (const DerivedBand& band : derived) {
    if (!names.insert(band.name).second)
      throw InputError(fmt::format("{}: a derived band needs a name of its own, not '{}'", path, band.name));
    if (std::ssize(band.values) != count.area()) {
      throw InputError(fmt::format("{}: the band '{}' has {} values for {} windows", path, band.name,
                                   band.values.size(), count.area()));
    }
  }
  if (std::ranges::count_if(derived, is_surface) == 1)
    throw InputError(path + ": a surface needs a band for each axis");
}

}  // namespace

std::vector<std::pair<std::string, std::string>> choice_notes(
    std::span<const std::pair<std::string, std::string>> choices) {
  std::vector<std::pair<std::string, std::string>> notes(choices.begin(), choices.end());
  for (auto& [name, value] : notes) {
    for (char& letter : name) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    name.insert(0, "CHOSEN_");
  }
  return notes;
}

class FieldWriter::Impl : public FieldSink {
 public:
  virtual void commit() = 0;
};

class FieldWriter::ToStore final : public Impl {
 public:
  ToStore(Output output, const FieldHeader& header, std::vector<DerivedBand> derived)
      : output_(std::move(output)),
        file_{header, {checked(output_.name, header.grid), {}}, std::move(derived)} {
    check_derived(output_.name, file_.derived, header.grid.count);
    file_.field.matches.reserve(header.grid.count.area());
  }

  void write(Index /*first_row*/, std::span<const Match> rows) override {
    file_.field.matches.insert(file_.field.matches.end(), rows.begin(), rows.end());
  }

  void record_choices(std::span<const std::pair<std::string, std::string>> choices) override {
    std::ranges::move(choice_notes(choices), std::back_inserter(file_.header.notes));
  }

  void commit() override {
    if (std::ssize(file_.field.matches) != file_.field.grid.count.area())
      throw Error(output_.name + ": cannot be committed twice, or without exactly the grid's rows");
    output_.store->keep(output_.name, std::move(file_));
  }

 private:
  Output output_;
  FieldFile file_;
};

/// Collects one strip of each band and hands it to the driver whole. That bypasses GDAL's block cache,
/// which would hold the field in memory.
class FieldWriter::ToFile final : public Impl {
 public:
  ToFile(const Output& output, const FieldHeader& header, bool overwrite, std::vector<DerivedBand> derived)
      : count_(checked(output.name, header.grid).count),
        strip_rows_(std::clamp<Index>(kStripCells / count_.cols, 1, count_.rows)),
        bands_(match_bands(header)),
        derived_(std::move(derived)),
        strips_(bands_.size() + derived_.size(), std::vector<float>(strip_rows_ * count_.cols)),
        place_(place_of_cells(header)),
        file_(output, overwrite) {
    const std::string& path = output.name;
    require_field_name(path);
    check_derived(path, derived_, count_);
    register_drivers();
    const GdalWriting writing;
    CPLStringList options;
    options.SetNameValue("INTERLEAVE", "BAND");
    options.SetNameValue("BLOCKYSIZE", std::to_string(strip_rows_).c_str());
    options.SetNameValue("BIGTIFF", "IF_SAFER");
    // GDALDriver::Create would first offer the name to every driver, one of which spends 30 ms starting PROJ.
    GDALDriver& tiff = *GetGDALDriverManager()->GetDriverByName("GTiff");
    dataset_.reset(tiff.pfnCreate(file_.temporary_path().c_str(), count_.cols, count_.rows,
                                  std::ssize(strips_), GDT_Float32, options.List()));
    writing.errors.check_written(path, dataset_ != nullptr);
    write_header(*dataset_, header, derived_);
    writing.errors.check_written(path);
  }

  ~ToFile() override {
    const GdalWriting writing;
    // Otherwise closing would first write NaN to every strip that is still missing.
    if (dataset_) dataset_->GetRasterBand(1)->DeleteNoDataValue();
    dataset_.reset();
  }

  void write(Index first_row, std::span<const Match> rows) override {
    const Index row_count = std::ssize(rows) / count_.cols;
    if (!dataset_ || first_row != next_row_ || std::ssize(rows) % count_.cols != 0 ||
        row_count > count_.rows - next_row_) {
      throw Error(
          fmt::format("{}: got {} windows from row {}, but whole rows of {} from row {} of {} are due",
                      file_.path(), rows.size(), first_row, count_.cols, next_row_, count_.rows));
    }
    for (Index i = 0; i < row_count; ++i) add_row(rows.subspan(i * count_.cols, count_.cols));
  }

  void record_choices(std::span<const std::pair<std::string, std::string>> choices) override {
    if (!dataset_) throw Error(file_.path() + ": is committed already");
    const GdalWriting writing;
    for (const auto& [name, value] : choice_notes(choices))
      dataset_->SetMetadataItem(name.c_str(), value.c_str());
    writing.errors.check_written(file_.path());
  }

  void commit() override {
    if (!dataset_ || next_row_ != count_.rows) {
      throw Error(fmt::format("{}: cannot be committed twice, or with only {} rows of {}", file_.path(),
                              next_row_, count_.rows));
    }
    const GdalWriting writing;
    GDALClose(dataset_.release());
    writing.errors.check_written(file_.path());
    // A run that was stopped may have left an .aux.xml.
    std::filesystem::remove(file_.temporary_path() + kAuxSuffix);
    write_aux_file(file_.temporary_path(), file_.path(), {{count_, SampleType::float32, {}}, {}, place_});
    file_.commit();
  }

 private:
  void add_row(std::span<const Match> row) {
    auto strip = strips_.begin();
    const auto next_band = [&] { return (strip++)->data() + next_row_ % strip_rows_ * count_.cols; };
    for (const MatchBand& band : bands_) band.extract(row, next_band());
    for (const DerivedBand& band : derived_)
      std::copy_n(band.values.begin() + next_row_ * count_.cols, count_.cols, next_band());

    if ((next_row_ + 1) % strip_rows_ == 0 || next_row_ + 1 == count_.rows) write_strips();
    ++next_row_;
  }

  void write_strips() {
    const GdalWriting writing;
    for (int k = 0; k < std::ssize(strips_); ++k) {
      const CPLErr result =
          dataset_->GetRasterBand(k + 1)->WriteBlock(0, next_row_ / strip_rows_, strips_[k].data());
      writing.errors.check_written(file_.path(), result == CE_None);
    }
  }

  Size count_;
  Index strip_rows_;
  std::vector<MatchBand> bands_;
  std::vector<DerivedBand> derived_;
  std::vector<std::vector<float>> strips_;
  Georeference place_;
  StagedFile file_;
  Dataset dataset_;
  Index next_row_ = 0;
};

FieldWriter::FieldWriter(const Output& output, const FieldHeader& header, bool overwrite,
                         std::vector<DerivedBand> derived) {
  if (output.store != nullptr) {
    impl_ = std::make_unique<ToStore>(output, header, std::move(derived));
  } else {
    impl_ = std::make_unique<ToFile>(output, header, overwrite, std::move(derived));
  }
}

FieldWriter::~FieldWriter() = default;

void FieldWriter::write(Index first_row, std::span<const Match> rows) {
  impl_->write(first_row, rows);
}

void FieldWriter::record_choices(std::span<const std::pair<std::string, std::string>> choices) {
  impl_->record_choices(choices);
}

void FieldWriter::commit() {
  impl_->commit();
}

}  // namespace subpix::io
