// A deflate stream (RFC 1951) of literals alone. A camera's noise leaves no repeats to find, and looking for
// them takes nine tenths of a general compressor's time. zlib's own mode for this is no faster than that.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace subpix::io {

/// Appends the stream to `out`, with no wrapper. Each byte takes at least one bit.
void append_huffman_deflate(std::span<const std::byte> bytes, std::vector<std::byte>& out);

}  // namespace subpix::io
