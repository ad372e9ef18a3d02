// Writes HDF5 files laid out as NISAR's are.
#pragma once

#include <hdf5.h>

#include <string>
#include <vector>

#include "subpix/geometry.h"

namespace subpix::test {

class Hdf5File {
 public:
  explicit Hdf5File(const std::string& path)
      : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {}
  ~Hdf5File() { H5Fclose(file_); }
  Hdf5File(const Hdf5File&) = delete;
  Hdf5File& operator=(const Hdf5File&) = delete;

  /// Each sample is a compound of two `part`s, named r and i.
  void add_complex(const std::string& name, Size size, hid_t part, const void* samples) const {
    const hid_t type = H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part));
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", H5Tget_size(part), part);
    add(name, {static_cast<hsize_t>(size.rows), static_cast<hsize_t>(size.cols)}, type, samples);
    H5Tclose(type);
  }

  void add_numbers(const std::string& name, const std::vector<double>& values) const {
    add(name, {values.size()}, H5T_NATIVE_DOUBLE, values.data());
  }

  void add_projection(const std::string& name, int epsg) const {
    add(name, {}, H5T_NATIVE_INT, &epsg);
    const hid_t space = H5Screate(H5S_SCALAR);
    const hid_t attribute = H5Acreate_by_name(file_, name.c_str(), "epsg_code", H5T_NATIVE_INT, space,
                                              H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, H5T_NATIVE_INT, &epsg);
    H5Aclose(attribute);
    H5Sclose(space);
  }

  /// Makes any groups on the way to `name`.
  void add(const std::string& name, const std::vector<hsize_t>& shape, hid_t type, const void* values) const {
    const hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    const hid_t space = H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr);
    const hid_t dataset = H5Dcreate2(file_, name.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Pclose(links);
  }

 private:
  hid_t file_;
};

}  // namespace subpix::test
