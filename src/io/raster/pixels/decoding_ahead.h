// Uses time in which a job cannot begin, as while a GPU starts, to decode the top of its inputs.
#pragma once

#include <functional>

#include "subpix/image.h"

namespace subpix::io {

/// An image that may keep what it has decoded.
class DecodesAhead {
 public:
  virtual ~DecodesAhead() = default;
  virtual void decode_ahead(const std::function<bool()>& go_on) const = 0;
};

/// Decodes from the top down on the threads of the current arena, while `go_on` returns true and the image's
/// cache has room. Most kinds of image do nothing. Damage is reported only when a read meets it.
inline void decode_ahead(const ImageSource& image, const std::function<bool()>& go_on) {
  if (const auto* able = dynamic_cast<const DecodesAhead*>(&image)) able->decode_ahead(go_on);
}

}  // namespace subpix::io
