#include <hdf5.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include <gdal_priv.h>
#include "core/rect.h"
#include "io/paths.h"
#include "io/raster/chunks/chunk_index.h"

namespace subpix::io {
namespace {

/// Owns a handle of any kind. A call on a handle that failed to open fails too, so only results are checked.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id) : id_(id) {}
  ~Hdf5Handle() {
    const QuietHdf5 quiet;
    if (id_ >= 0) H5Idec_ref(id_);
  }
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;

  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

using Hdf5Shape = std::array<hsize_t, 2>;

Hdf5Shape hdf5_shape(Index rows, Index cols) {
  return {static_cast<hsize_t>(rows), static_cast<hsize_t>(cols)};
}

/// Some file systems of clusters have no locks. The usual way comes first, since HDF5 may refuse to open one
/// file both ways in a process.
hid_t open_hdf5(const char* path) {
  if (const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT); file >= 0) return file;
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access.id(), /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return H5Fopen(path, H5F_ACC_RDONLY, access.id());
}

/// Returns the type of a real sample, or of each part of a complex one.
hid_t native_part(SampleType type) {
  switch (type) {
    case SampleType::uint8:
      return H5T_NATIVE_UINT8;
    case SampleType::uint16:
      return H5T_NATIVE_UINT16;
    case SampleType::int16:
    case SampleType::complex_int16:
      return H5T_NATIVE_INT16;
    case SampleType::float32:
    case SampleType::complex64:
      return H5T_NATIVE_FLOAT;
    default:
      return H5T_NATIVE_DOUBLE;
  }
}

/// Whether `stored` is `part`, or for a complex image two of them with no gap. GDAL has checked their names.
bool is_made_of(hid_t stored, hid_t part, bool complex) {
  if (!complex) return H5Tequal(stored, part) > 0;
  const std::size_t bytes = H5Tget_size(part);
  const auto has_part = [&](unsigned k) {
    return H5Tget_member_offset(stored, k) == k * bytes &&
           H5Tequal(Hdf5Handle(H5Tget_member_type(stored, k)).id(), part) > 0;
  };
  return H5Tget_class(stored) == H5T_COMPOUND && H5Tget_nmembers(stored) == 2 &&
         H5Tget_size(stored) == 2 * bytes && has_part(0) && has_part(1);
}

/// Returns the format of the array's samples if they are of `type`, or are half floats that widen to it.
std::optional<ChunkFormat> sample_format(hid_t array, SampleType type) {
  const Hdf5Handle stored(H5Dget_type(array));
  if (is_made_of(stored.id(), native_part(type), is_complex(type)))
    return ChunkFormat{.size = {}, .sample_bytes = sample_bytes(type)};
  const Hdf5Handle half(H5Tcopy(H5T_NATIVE_FLOAT));
  H5Tset_fields(half.id(), 15, 10, 5, 0, 10);
  H5Tset_size(half.id(), 2);
  H5Tset_ebias(half.id(), 15);
  if (native_part(type) != H5T_NATIVE_FLOAT || !is_made_of(stored.id(), half.id(), is_complex(type)))
    return std::nullopt;
  return ChunkFormat{.size = {}, .sample_bytes = sample_bytes(type) / 2, .half_floats = true};
}

/// Returns false unless every chunk is shuffled, deflated, both in that order, or neither.
bool read_filters(hid_t properties, ChunkFormat& format) {
  unsigned unfiltered_edges = 0;
  const int count = H5Pget_nfilters(properties);
  if (count < 0 || H5Pget_chunk_opts(properties, &unfiltered_edges) < 0 || unfiltered_edges != 0)
    return false;
  for (int k = 0; k < count; ++k) {
    std::size_t values = 1;
    unsigned width = 0;
    const H5Z_filter_t filter = H5Pget_filter2(properties, k, nullptr, &values, &width, 0, nullptr, nullptr);
    if (filter == H5Z_FILTER_SHUFFLE && k == 0 && width == format.sample_bytes) {
      format.filter = ChunkFilter::shuffle;
    } else if (filter == H5Z_FILTER_DEFLATE && k == count - 1) {
      format.codec = ChunkCodec::zlib;
    } else {
      return false;
    }
  }
  return true;
}

/// Returns the name of a filter that the array needs and this HDF5 lacks, such as h5py's LZF, or nothing.
std::optional<std::string> lacking_filter(hid_t properties) {
  for (int k = 0; k < H5Pget_nfilters(properties); ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(properties, k, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (filter >= 0 && H5Zfilter_avail(filter) == 0)
      return name.front() != '\0' ? name.data() : std::to_string(filter);
  }
  return std::nullopt;
}

/// Whether the array's addresses are positions in the file at `path`. A link may lead to another file, and
/// only some versions of HDF5 count a user block.
bool is_addressed_in(hid_t array, const std::string& path) {
  std::string holder(path.size() + 1, '\0');
  const Hdf5Handle file(H5Iget_file_id(array));
  hsize_t user_block = 0;
  return H5Fget_name(array, holder.data(), holder.size()) == std::ssize(path) && holder.starts_with(path) &&
         H5Pget_userblock(Hdf5Handle(H5Fget_create_plist(file.id())).id(), &user_block) >= 0 &&
         user_block == 0;
}

/// Whether HDF5 finds the array's chunks rightly, and in less time than it takes to decode them.
bool has_sound_index(hid_t array, Size size, const ChunkFormat& format, bool can_grow) {
  // HDF5 walks the index from its start for each chunk, and a step costs about as much as a few bytes do.
  constexpr Index kFewChunks = 1024;
  if (tiles_under(whole(size), format.size).area() > std::max(kFewChunks, format.bytes() / 2)) return false;
  // In the newer indexes of an array that can grow, some versions give a chunk the wrong coordinates.
  H5D_chunk_index_t kind = H5D_CHUNK_IDX_NTYPES;
  return !can_grow || (H5Dget_chunk_index_type(array, &kind) >= 0 && kind == H5D_CHUNK_IDX_BTREE);
}

/// Each row of a contiguous array counts as a chunk.
std::optional<ChunkIndex> index_rows(hid_t array, Size size, ChunkIndex index) {
  const auto start = static_cast<Index>(H5Dget_offset(array));
  index.format.size = {1, size.cols};
  const Index bytes = index.format.bytes();
  if (start <= 0 || start > Index{1} << 62 ||
      static_cast<Index>(H5Dget_storage_size(array)) / bytes != size.rows)
    return std::nullopt;
  index.find = [=](Pixel corner) { return ChunkExtent{start + corner.row * bytes, bytes}; };
  return index;
}

}  // namespace

std::optional<ChunkIndex> index_hdf5(GDALDataset& dataset, SampleType type) {
  // Unless HDF5 has its own lock, nothing keeps these calls apart from those that GDAL makes.
  hbool_t has_lock = false;
  const CPLStringList name(
      CSLTokenizeString2(dataset.GetDescription(), ":", CSLT_HONOURSTRINGS | CSLT_PRESERVEESCAPES));
  if (H5is_library_threadsafe(&has_lock) < 0 || !has_lock || name.size() != 3 || !is_local_file(name[1]))
    return std::nullopt;

  const QuietHdf5 quiet;
  const Hdf5Handle file(open_hdf5(name[1]));
  const auto array = std::make_shared<Hdf5Handle>(H5Dopen2(file.id(), name[2], H5P_DEFAULT));
  const Hdf5Handle space(H5Dget_space(array->id()));
  const Size size = size_of(dataset);
  Hdf5Shape shape{};
  Hdf5Shape greatest{};
  if (H5Sget_simple_extent_ndims(space.id()) != 2 ||
      H5Sget_simple_extent_dims(space.id(), shape.data(), greatest.data()) < 0 ||
      shape != hdf5_shape(size.rows, size.cols) || !is_addressed_in(array->id(), name[1]))
    return std::nullopt;
  const std::optional<ChunkFormat> samples = sample_format(array->id(), type);
  if (!samples) return std::nullopt;

  ChunkIndex index{name[1], *samples, {}};
  const Hdf5Handle properties(H5Dget_create_plist(array->id()));
  if (H5Pget_layout(properties.id()) == H5D_CONTIGUOUS) return index_rows(array->id(), size, index);
  const std::optional<std::string> lacking = lacking_filter(properties.id());
  Hdf5Shape chunk{};
  index.format.size = block_size(*dataset.GetRasterBand(1));
  if (H5Pget_chunk(properties.id(), 2, chunk.data()) != 2 ||
      chunk != hdf5_shape(index.format.size.rows, index.format.size.cols) ||
      (!lacking && !read_filters(properties.id(), index.format)) ||
      !has_sound_index(array->id(), size, index.format, shape != greatest))
    return std::nullopt;
  index.find = [array, lacking, path = index.path](Pixel corner) -> std::optional<ChunkExtent> {
    const QuietHdf5 quiet_here;
    unsigned skipped_filters = 0;
    haddr_t address = HADDR_UNDEF;
    hsize_t bytes = 0;
    if (H5Dget_chunk_info_by_coord(array->id(), hdf5_shape(corner.row, corner.col).data(), &skipped_filters,
                                   &address, &bytes) < 0 ||
        address == HADDR_UNDEF || skipped_filters != 0)
      return std::nullopt;
    // GDAL would call the file damaged.
    if (lacking) {
      throw InputError(path + ": is compressed with the filter " + *lacking +
                       ", which this HDF5 library lacks; save it with gzip, or install that plug-in");
    }
    return ChunkExtent{static_cast<Index>(address), static_cast<Index>(bytes)};
  };
  return index;
}

}  // namespace subpix::io
