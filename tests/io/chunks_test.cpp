// Chunks that are decoded without GDAL give the bytes that GDAL gives, and all others are left to it.
#include <fcntl.h>
#include <hdf5.h>
#include <sys/file.h>
#include <tiffio.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "io/files.h"
#include "io/raster/chunks/chunk_reader.h"
#include "io/raster/file_layout.h"
#include "io/raster/pixels/decoding_ahead.h"

namespace subpix::io {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// How much of an image a ChunkReader decodes.
enum class Decoded : std::uint8_t { none, some, all };

Bytes read_bytes(const ImageSource& source) {
  const auto [rows, cols] = source.info().size;
  const Index row_bytes = cols * sample_bytes(source.info().type);
  Bytes bytes(rows * row_bytes);
  source.read({0, 0, rows, cols}, bytes.data(), row_bytes);
  return bytes;
}

void expect_as_gdal(const std::string& name, Decoded decoded) {
  SCOPED_TRACE(name);
  const auto raster = open_raster(name, {.band = 1});
  const SampleType type = raster->info().type;
  const auto [rows, cols] = raster->info().size;
  const Dataset dataset = open_dataset(name);
  Bytes truth(rows * cols * sample_bytes(type));
  ASSERT_EQ(dataset->GetRasterBand(1)->RasterIO(GF_Read, 0, 0, cols, rows, truth.data(), cols, rows,
                                                gdal_type(type), 0, 0, nullptr),
            CE_None);
  EXPECT_TRUE(read_bytes(*raster) == truth);

  const auto reader = ChunkReader::open(name, *dataset, type);
  ASSERT_EQ(reader != nullptr, decoded != Decoded::none);
  std::vector<std::byte> room(truth.size());
  EXPECT_EQ(reader && reader->read({0, 0, rows, cols}, room.data()), decoded == Decoded::all);
}

/// Flips the bits of one byte of the chunk at the image's corner.
void damage(const std::optional<ChunkIndex>& index) {
  if (!index) FAIL() << "the file has no index";
  const ChunkExtent extent = index->find({0, 0}).value_or(ChunkExtent{});
  std::fstream file(index->path, std::ios::binary | std::ios::in | std::ios::out);
  const int byte = file.seekg(extent.position + extent.bytes / 2).get();
  file.seekp(extent.position + extent.bytes / 2).put(static_cast<char>(~byte));
}

/// Writes an array whose last chunks overhang it. By default they are stored as NISAR's are.
class Hdf5Chunks : public Files {
 protected:
  Hdf5Chunks() { use_filters({H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE}); }
  ~Hdf5Chunks() override {
    for (const hid_t handle : handles_) H5Idec_ref(handle);
  }
  void SetUp() override {
    hbool_t has_lock = false;
    H5is_library_threadsafe(&has_lock);
    if (!has_lock) GTEST_SKIP() << "HDF5 is not thread-safe, so GDAL reads every chunk";
  }

  hid_t keep(hid_t handle) { return handles_.emplace_back(handle); }

  hid_t half() {
    const hid_t type = keep(H5Tcopy(H5T_IEEE_F32LE));
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
  }

  hid_t pair_of(hid_t part, std::size_t gap = 0) {
    const hid_t type = keep(H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part) + gap));
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", H5Tget_size(part) + gap, part);
    return type;
  }

  void use_filters(const std::vector<H5Z_filter_t>& filters, const std::vector<hsize_t>& chunk = {32, 41}) {
    storage_ = keep(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(storage_, static_cast<int>(chunk.size()), chunk.data());
    for (const H5Z_filter_t filter : filters) {
      if (filter == H5Z_FILTER_SHUFFLE) H5Pset_shuffle(storage_);
      if (filter == H5Z_FILTER_DEFLATE) H5Pset_deflate(storage_, 4);
      if (filter == H5Z_FILTER_FLETCHER32) H5Pset_fletcher32(storage_);
    }
  }

  /// Makes a new file, lets `fill` write its array, and returns GDAL's name for that.
  std::string create(hid_t type, const std::function<void(hid_t)>& fill) {
    file_ = path(std::to_string(++files_) + ".h5");
    const hid_t file = H5Fcreate(file_.c_str(), H5F_ACC_TRUNC, creation_, access_);
    const hid_t space = keep(H5Screate_simple(static_cast<int>(shape_.size()), shape_.data(),
                                              greatest_.empty() ? nullptr : greatest_.data()));
    const hid_t array = H5Dcreate2(file, "HH", type, space, H5P_DEFAULT, storage_, H5P_DEFAULT);
    fill(array);
    H5Dclose(array);
    H5Fclose(file);
    return "HDF5:\"" + file_ + "\"://HH";
  }

  /// The samples are random bits. `then` may change the array before it is closed.
  std::string write(hid_t type, const std::function<void(hid_t)>& then = {}) {
    Bytes bytes(std::accumulate(shape_.begin(), shape_.end(), H5Tget_size(type), std::multiplies{}));
    std::minstd_rand random(files_ + 1);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random() >> 8 & 0xBB);
    return create(type, [&](hid_t array) {
      EXPECT_GE(H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()), 0);
      if (then) then(array);
    });
  }

  std::vector<hid_t> handles_;
  std::vector<hsize_t> shape_{70, 90};
  std::vector<hsize_t> greatest_;
  hid_t creation_ = keep(H5Pcreate(H5P_FILE_CREATE));
  hid_t access_ = keep(H5Pcreate(H5P_FILE_ACCESS));
  hid_t storage_ = H5P_DEFAULT;
  std::string file_;
  int files_ = 0;
};

TEST_F(Hdf5Chunks, NativeTypesAreDecodedAndOthersAreLeftToGdal) {
  for (const hid_t type :
       {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_INT16, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, half(),
        pair_of(H5T_NATIVE_INT16), pair_of(half()), pair_of(H5T_NATIVE_FLOAT), pair_of(H5T_NATIVE_DOUBLE)})
    expect_as_gdal(write(type), Decoded::all);
  for (const hid_t type : {H5T_STD_U16BE, pair_of(H5T_IEEE_F32BE), H5T_NATIVE_INT32, H5T_NATIVE_INT64,
                           pair_of(H5T_NATIVE_FLOAT, 4)})
    expect_as_gdal(write(type), Decoded::none);
}

TEST_F(Hdf5Chunks, EveryHalfFloatIsWidenedAsByHdf5) {
  shape_ = {128, 256};
  std::vector<std::uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
#if H5_VERSION_GE(1, 14, 4)
  // These versions may convert with the processor, which keeps the payload of a NaN.
  std::ranges::replace_if(
      halves, [](int bits) { return (bits & 0x7FFF) > 0x7C00; }, 0);
#endif
  const hid_t type = pair_of(half());
  expect_as_gdal(
      create(type, [&](hid_t array) { H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, halves.data()); }),
      Decoded::all);
}

TEST_F(Hdf5Chunks, OnlyShuffleAndThenDeflateAreUndone) {
  using Filters = std::vector<H5Z_filter_t>;
  for (const Filters& filters : {Filters{}, Filters{H5Z_FILTER_SHUFFLE}, Filters{H5Z_FILTER_DEFLATE}}) {
    use_filters(filters);
    expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::all);
  }
  for (const Filters& filters : {Filters{H5Z_FILTER_DEFLATE, H5Z_FILTER_SHUFFLE},
                                 Filters{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE, H5Z_FILTER_FLETCHER32},
                                 Filters{H5Z_FILTER_FLETCHER32, H5Z_FILTER_DEFLATE}}) {
    use_filters(filters);
    expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::none);
  }
  use_filters({H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE});
  H5Pset_chunk_opts(storage_, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::none);
}

TEST_F(Hdf5Chunks, ChunksThatSkipFiltersOrWereNeverWrittenAreLeftToGdal) {
  const auto write_plain_chunk = [](hid_t array) {
    std::vector<float> samples(32 * 41);
    std::iota(samples.begin(), samples.end(), 1.0F);
    EXPECT_GE(H5Dwrite_chunk(array, H5P_DEFAULT, /*filters=*/3, std::array<hsize_t, 2>{32, 41}.data(),
                             samples.size() * sizeof(float), samples.data()),
              0);
  };
  expect_as_gdal(write(H5T_NATIVE_FLOAT, write_plain_chunk), Decoded::some);

  const float fill = -7;
  H5Pset_fill_value(storage_, H5T_NATIVE_FLOAT, &fill);
  greatest_ = {H5S_UNLIMITED, H5S_UNLIMITED};
  const std::string grown = write(H5T_NATIVE_FLOAT, [](hid_t array) {
    H5Dset_extent(array, std::array<hsize_t, 2>{70, 700}.data());
  });
  expect_as_gdal(grown, Decoded::some);
  EXPECT_THAT(read_values(*open_raster(grown), {69, 699, 1, 1}), testing::ElementsAre(Value(fill)));
}

TEST_F(Hdf5Chunks, AFilterThatHdf5LacksIsNamed) {
  constexpr H5Z_filter_t kUnassigned = 300;
  use_filters({}, {70, 90});
  H5Pset_filter(storage_, kUnassigned, H5Z_FLAG_OPTIONAL, 0, nullptr);
  // HDF5 skips an optional filter that it lacks, so such chunks are readable.
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::some);
  const std::string name = create(H5T_NATIVE_FLOAT, [](hid_t array) {
    H5Dwrite_chunk(array, H5P_DEFAULT, /*filters=*/0, std::array<hsize_t, 2>{}.data(), 6, "packed");
  });
  EXPECT_THAT(refusal([&] { read_bytes(*open_raster(name)); }),
              testing::StartsWith(file_ + ": is compressed with the filter 300"));
}

TEST_F(Hdf5Chunks, EachKindOfIndexGivesTheRightChunks) {
  for (const H5F_libver_t version : {H5F_LIBVER_EARLIEST, H5F_LIBVER_V110}) {
    H5Pset_libver_bounds(access_, version, H5F_LIBVER_LATEST);
    using Shape = std::vector<hsize_t>;
    for (const Shape& greatest : {Shape{}, Shape{70, 500}, Shape{70, H5S_UNLIMITED}, Shape{H5S_UNLIMITED, 90},
                                  Shape{H5S_UNLIMITED, H5S_UNLIMITED}}) {
      greatest_ = greatest;
      expect_as_gdal(write(H5T_NATIVE_FLOAT),
                     version == H5F_LIBVER_EARLIEST || greatest.empty() ? Decoded::all : Decoded::none);
    }
  }
  greatest_.clear();
  use_filters({H5Z_FILTER_DEFLATE}, shape_);
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::all);
  use_filters({});
  H5Pset_alloc_time(storage_, H5D_ALLOC_TIME_EARLY);
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::all);
}

TEST_F(Hdf5Chunks, AContiguousArrayIsReadByRowsOnceItIsWritten) {
  storage_ = H5P_DEFAULT;
  expect_as_gdal(write(pair_of(half())), Decoded::all);
  expect_as_gdal(create(H5T_NATIVE_FLOAT, [](hid_t) {}), Decoded::none);
}

TEST_F(Hdf5Chunks, CubesTinyChunksUserBlocksAndVirtualFilesAreLeftToGdal) {
  write(H5T_NATIVE_FLOAT);
  expect_as_gdal("HDF5:\"/vsisubfile/0," + file_ + "\"://HH", Decoded::none);
  use_filters({}, {2, 2});
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::none);
  shape_ = {1, 70, 90};
  use_filters({H5Z_FILTER_DEFLATE}, {1, 32, 41});
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::none);
  shape_ = {70, 90};
  use_filters({});
  H5Pset_userblock(creation_, 512);
  expect_as_gdal(write(H5T_NATIVE_FLOAT), Decoded::none);
}

TEST_F(Hdf5Chunks, AFileThatCannotBeLockedIsStillDecoded) {
  const std::string name = write(H5T_NATIVE_FLOAT);
  const int holder = open(file_.c_str(), O_RDONLY);
  EXPECT_EQ(flock(holder, LOCK_EX | LOCK_NB), 0);
  expect_as_gdal(name, Decoded::all);
  close(holder);
}

TEST_F(Hdf5Chunks, ThreadsThatShareChunksReadTheSameSamples) {
  shape_ = {600, 1100};
  use_filters({H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE}, {128, 128});
  const std::string name = write(H5T_NATIVE_UINT8);
  expect_as_gdal(name, Decoded::all);
  const Bytes truth = read_bytes(*open_raster(name));
  const auto raster = open_raster(name);
  Bytes found(truth.size());
  {
    std::vector<std::jthread> threads;
    for (Index row = 0; row < 600; row += 100)
      threads.emplace_back([&, row] { raster->read({row, 0, 100, 1100}, &found[row * 1100], 1100); });
  }
  EXPECT_TRUE(found == truth);
}

TEST_F(Hdf5Chunks, ADamagedChunkIsAnErrorThatNamesTheFile) {
  const std::string name = write(H5T_NATIVE_FLOAT);
  damage(index_hdf5(*open_dataset(name), SampleType::float32));
  EXPECT_THAT(refusal([&] { read_bytes(*open_raster(name)); }),
              testing::AllOf(testing::HasSubstr(file_), testing::HasSubstr("chunk at row 0, column 0")));
}

using TiffChunks = Files;

TEST_F(TiffChunks, TilesAndStripsOfDeflateAndZstdAreDecoded) {
  for (const GDALDataType type : {GDT_Byte, GDT_UInt16, GDT_Float32, GDT_CInt16, GDT_CFloat32}) {
    const Dataset source = in_memory({70, 90}, type);
    for (const std::string codec : {"COMPRESS=DEFLATE", "COMPRESS=ZSTD"}) {
      expect_as_gdal(
          save("tiles.tif", source, "GTiff", {codec, "TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=48"}),
          Decoded::all);
      if (type == GDT_CFloat32) continue;
      expect_as_gdal(
          save("strips.tif", source, "GTiff", {codec, "BLOCKYSIZE=16", "PREDICTOR=2", "BIGTIFF=YES"}),
          Decoded::all);
    }
  }
}

TEST_F(TiffChunks, WhatWasDecodedAheadIsNotReadAgain) {
  const std::string name =
      save("a.tif", in_memory({70, 90}, GDT_UInt16), "GTiff", {"COMPRESS=DEFLATE", "BLOCKYSIZE=16"});
  const Bytes truth = read_bytes(*open_raster(name));
  const auto raster = open_raster(name);
  decode_ahead(*raster, [] { return true; });
  damage(index_tiff(*open_dataset(name), SampleType::uint16));
  EXPECT_TRUE(read_bytes(*raster) == truth);
}

TEST_F(TiffChunks, OtherStorageIsLeftToGdal) {
  const auto with = [&](const Dataset& source, const std::string& option) {
    return save("a.tif", source, "GTiff", {"COMPRESS=DEFLATE", "BLOCKYSIZE=16", option});
  };
  for (const char* option : {"ENDIANNESS=BIG", "PREDICTOR=3", "NBITS=16"})
    expect_as_gdal(with(in_memory({70, 90}, GDT_Float32), option), Decoded::none);
  expect_as_gdal(with(in_memory({70, 90}, GDT_UInt16), "NBITS=12"), Decoded::none);
  expect_as_gdal(with(in_memory({70, 90}, GDT_Int32), "PREDICTOR=1"), Decoded::none);
  expect_as_gdal(with(in_memory({70, 90}, GDT_UInt16, 2), "INTERLEAVE=PIXEL"), Decoded::none);
  const auto blank_top = [](int band, Index row, Index col) {
    return row < 32 ? 0 : texture(band, row, col);
  };
  expect_as_gdal(with(in_memory({70, 90}, GDT_UInt16, 1, blank_top), "SPARSE_OK=YES"), Decoded::some);
}

TEST_F(TiffChunks, TilesOfAVolumeAreRefused) {
  const std::string name = path("volume.tif");
  TIFF* tiff = TIFFOpen(name.c_str(), "w");
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, 32},
                                   {TIFFTAG_IMAGELENGTH, 16},
                                   {TIFFTAG_IMAGEDEPTH, 2},
                                   {TIFFTAG_TILEWIDTH, 16},
                                   {TIFFTAG_TILELENGTH, 16},
                                   {TIFFTAG_TILEDEPTH, 2},
                                   {TIFFTAG_BITSPERSAMPLE, 8},
                                   {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                   {TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}})
    TIFFSetField(tiff, tag, value);
  // This is a zlib stream of one stored block, of 512 zeros.
  Bytes stream{0x78, 0x01, 0x01, 0x00, 0x02, 0xFF, 0xFD};
  stream.resize(stream.size() + 512);
  stream.insert(stream.end(), {0x02, 0x00, 0x00, 0x01});
  for (const int tile : {0, 1}) TIFFWriteRawTile(tiff, tile, stream.data(), std::ssize(stream));
  TIFFClose(tiff);
  EXPECT_THAT(refusal([&] { read_bytes(*open_raster(name)); }), testing::StartsWith(name + ": is a volume"));
}

TEST_F(TiffChunks, DamageThatLengthensAStreamIsAnErrorWhereGdalDecodesToo) {
  const std::string name = save("a.tif", in_memory({70, 90}, GDT_Float32), "GTiff",
                                {"COMPRESS=DEFLATE", "BLOCKYSIZE=16", "PREDICTOR=3"});
  const Index position = tiff_block(*open_dataset(name)->GetRasterBand(1), "OFFSET", 1, 0);
  const std::vector<char> longer(std::size_t{17} * 90 * sizeof(float));
  std::array<char, 100> stream{};
  std::size_t length = 0;
  ASSERT_NE(CPLZLibDeflate(longer.data(), longer.size(), -1, stream.data(), stream.size(), &length), nullptr);
  const auto store = [&] {
    std::fstream(name, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(position)
        .write(stream.data(), static_cast<std::streamsize>(length));
  };
  // Some writers pad a strip, and its checksum then holds.
  store();
  EXPECT_NO_THROW(read_bytes(*open_raster(name)));
  stream.at(length - 1) ^= 1;
  store();
  for (const std::string& own : {name, "GTIFF_DIR:1:" + name}) {
    EXPECT_THAT(refusal([&] { read_bytes(*open_raster(own)); }),
                testing::HasSubstr("damaged: the chunk at row 16, column 0"));
  }
}

TEST_F(TiffChunks, ADamagedStripIsAnErrorThatNamesTheFile) {
  const std::string name =
      save("a.tif", in_memory({70, 90}, GDT_UInt16), "GTiff", {"COMPRESS=DEFLATE", "BLOCKYSIZE=16"});
  damage(index_tiff(*open_dataset(name), SampleType::uint16));
  EXPECT_THAT(refusal([&] { read_bytes(*open_raster(name)); }),
              testing::StartsWith(name + ": truncated or damaged"));
}

}  // namespace
}  // namespace subpix::io
