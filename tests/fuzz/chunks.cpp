// The stored bytes of a chunk, after five bytes that choose its format and the part that is wanted.
#include <cstddef>
#include <span>
#include <vector>

#include "fuzz/targets.h"
#include "io/raster/chunks/chunk_decoder.h"
#include "subpix/error.h"

namespace subpix::fuzz {

void chunks(std::string_view input) {
  constexpr std::size_t kHeaderBytes = 5;
  if (input.size() < kHeaderBytes) throw InputError("has no format");
  const auto number = [&](std::size_t k) -> Index { return static_cast<unsigned char>(input[k]); };
  io::ChunkFormat format{{1 + number(0) % 16, 1 + number(1) % 64}};
  format.codec = static_cast<io::ChunkCodec>(number(2) % 3);
  format.filter = static_cast<io::ChunkFilter>(number(2) / 3 % 3);
  format.sample_bytes = Index{1} << number(3) % (format.filter == io::ChunkFilter::differences ? 3 : 5);
  format.half_floats = number(3) >= 128 && (format.sample_bytes == 2 || format.sample_bytes == 4);
  const Size part{format.size.rows - number(4) % 16 % format.size.rows,
                  format.size.cols - number(4) / 16 % format.size.cols};

  const Index row_bytes = part.cols * format.sample_bytes * (format.half_floats ? 2 : 1);
  const auto decoded = [&](std::byte before) {
    std::vector<std::byte> out(part.rows * row_bytes, before);
    if (!io::ChunkDecoder().decode(format, std::as_bytes(std::span(input.substr(kHeaderBytes))), part,
                                   out.data(), row_bytes))
      throw InputError("is damaged");
    return out;
  };
  promise(decoded(std::byte{0}) == decoded(std::byte{255}), "every byte of the part is written");
}

}  // namespace subpix::fuzz
