#include "io/staging/output_names.h"

#include <cpl_string.h>

#include <filesystem>

#include "subpix/error.h"

namespace subpix::io {
namespace {

/// `endings` has spaces between them.
bool ends_in(const std::string& path, const char* endings) {
  const std::string own = std::filesystem::path(path).extension();
  return own.size() > 1 && CPLStringList(CSLTokenizeString(endings)).FindString(&own[1]) >= 0;
}

}  // namespace

bool names_other_format(const std::string& path) {
  // These are the endings of pictures, arrays, maps, microscopy and geometry, tables and text, sidecars, and
  // archives.
  return ends_in(
      path,
      "avif bmp dng exr gif heic heif ico j2k jp2 jpe jpeg jpg jxl pam pbm pfm pgm png pnm ppm psd svg tga "
      "webp cdf fit fits fts grb grb2 grib grib2 h4 h5 hdf hdf4 hdf5 he5 mat n5 nc nc4 netcdf npy npz "
      "pickle pkl pt zarr asc dim ecw ers geojson gpkg grd kea kml kmz mbtiles nitf ntf pix rst sdat shp "
      "sid vrt xyz czi dcm flo ims las laz lif mha mhd mrc nd2 nii nrrd obj ome ply svs vtk csv db feather "
      "htm html json ods parquet pdf sqlite toml tsv txt xls xlsx xml yaml yml hdr msk ovr par prj rsc tfw "
      "wld 7z bz2 gz tar tgz xz zip zst");
}

bool names_tiff(const std::string& path) {
  return ends_in(path, "tif tiff gtif gtiff geotif geotiff");
}

void require_image_name(const std::string& path, Index bands) {
  if (names_other_format(path) || ends_in(path, "btf cog tf8") || (bands > 1 && ends_in(path, "bil bip")))
    throw InputError(path +
                     ": only GeoTIFF (.tif) and ENVI, band after band (such as .img or .slc), are written");
}

void require_field_name(const std::string& path) {
  if (names_other_format(path) || ends_in(path, "bil bin bip bsq btf cog dat envi flt img off raw slc tf8"))
    throw InputError(path + ": a field is written only as GeoTIFF; name a .tif");
}

}  // namespace subpix::io
