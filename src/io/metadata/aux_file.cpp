#include "io/metadata/aux_file.h"

#include <cpl_minixml.h>
#include <gdal_pam.h>

#include <algorithm>
#include <array>

#include <gdal_priv.h>
#include "io/metadata/georeference.h"
#include "io/metadata/metadata.h"
#include "io/staging/output_file.h"

namespace subpix::io {
namespace {

/// A dataset without pixels, which only collects what GDAL keeps in an .aux.xml.
class AuxDataset final : public GDALPamDataset {
 public:
  AuxDataset(Size size, int bands) {
    nRasterXSize = static_cast<int>(size.cols);
    nRasterYSize = static_cast<int>(size.rows);
    for (int number = 1; number <= bands; ++number) SetBand(number, new Band);
    nPamFlags |= GPF_NOSAVE;
  }
  ~AuxDataset() override { nPamFlags &= ~GPF_DIRTY; }
  AuxDataset(const AuxDataset&) = delete;
  AuxDataset& operator=(const AuxDataset&) = delete;

  /// Returns an empty string if nothing was set.
  [[nodiscard]] std::string xml() {
    const CPLXMLTreeCloser tree(SerializeToXML(nullptr));
    return tree ? GdalText(CPLSerializeXMLTree(tree.get())).get() : "";
  }

 private:
  struct Band final : GDALPamRasterBand {
    CPLErr IReadBlock(int /*across*/, int /*down*/, void* /*out*/) override { return CE_Failure; }
  };
};

/// Returns the items that `found` has no value for. GDAL respells some values, such as a TIFF's resolution.
/// ENVI's domain is in the header already.
Metadata absent_items(Metadata wanted, const Metadata& found) {
  std::erase_if(wanted, [&](const MetadataItem& item) {
    return item.domain == "ENVI" || find_item(found, item.name, item.domain) != nullptr;
  });
  return wanted;
}

bool lacks_part(const BandLabel& found, const BandLabel& wanted) {
  return (found.unit.empty() && !wanted.unit.empty()) || (found.scale == 1 && wanted.scale != 1) ||
         (found.offset == 0 && wanted.offset != 0) || (found.colour.empty() && !wanted.colour.empty()) ||
         !absent_items(wanted.metadata, found.metadata).empty();
}

std::string absent_xml(GDALDataset& file, const ImageHeader& header) {
  Georeference place = read_georeference(file);
  const std::vector<BandLabel> labels = read_labels(file);
  Metadata items = read_domain(file, "");
  std::ranges::copy(read_domain(file, "IMAGERY"), std::back_inserter(items));

  const CPLConfigOptionSetter enabled("GDAL_PAM_ENABLED", "YES", /*bSetOnlyIfUndefined=*/false);
  AuxDataset aux(header.info.size, static_cast<int>(header.bands.size()));
  Georeference wanted = header.georeference;
  if (place.rpc.empty()) write_items(aux, wanted.rpc);
  wanted.rpc.clear();
  if (!keeps_place(place, wanted, header.info.size)) {
    // GDAL looks for no transform or projection outside an ENVI header, but it does for control points.
    (driver_name(file) == "ENVI" && wanted.transform ? write_as_control_points : write_georeference)(aux,
                                                                                                     wanted);
  }
  write_items(aux, absent_items(header.metadata, items));
  for (int k = 0; k < std::ssize(header.bands); ++k) {
    if (!lacks_part(labels.at(k), header.bands[k])) continue;
    // A band's entry must be whole, since GDAL lets it replace the name that the file gives.
    BandLabel label = header.bands[k];
    label.name = labels[k].name;
    write_label(*aux.GetRasterBand(k + 1), label);
  }
  return aux.xml();
}

}  // namespace

void write_aux_file(const std::string& path, const std::string& name, const ImageHeader& header) {
  const GdalErrors ignored;
  static constexpr std::array<const char*, 3> kDrivers = {"GTiff", "ENVI", nullptr};
  const Dataset dataset = try_open(path, kDrivers.data());
  if (!dataset) throw Error(name + ": cannot be written: GDAL cannot read it back");
  const std::string xml = absent_xml(*dataset, header);
  if (!xml.empty()) write_file(path + kAuxSuffix, name + kAuxSuffix, xml);
}

}  // namespace subpix::io
