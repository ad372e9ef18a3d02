// A run of values that the caller owns, in host or device memory.
#pragma once

#include <concepts>
#include <iterator>

#include "subpix/image.h"

namespace subpix {

template <class T>
struct Span {
  Span() = default;
  Span(T* first, Index count, Memory where = Memory::host) : data(first), size(count), memory(where) {}

  /// A vector or an array on the host.
  template <class Values>
  requires std::convertible_to<decltype(std::data(std::declval<Values&>())), T*>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a Span has no data(), so this never copies one.
  Span(Values&& values) : Span(std::data(values), std::ssize(values)) {}

  T* data = nullptr;
  Index size = 0;
  Memory memory = Memory::host;
};

}  // namespace subpix
