#pragma once

// For the few sources that call the HDF5 library.

#include <hdf5.h>

#include "core/base/error.h"

namespace oned::hdf5 {

/// Owns an identifier of any kind.
class Owned {
 public:
  Owned(hid_t id, const char* problem) : id_(id) { require(id >= 0, problem); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Our messages replace the library's, which it prints per thread.
inline void silence_library() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

}  // namespace oned::hdf5
