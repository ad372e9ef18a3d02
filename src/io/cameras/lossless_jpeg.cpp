#include "io/cameras/lossless_jpeg.h"

#include <algorithm>
#include <array>
#include <string>

#include "subpix/error.h"

namespace subpix::io {
namespace {

void expect(bool holds, const char* fault) {
  if (!holds) throw InputError(std::string("its lossless JPEG ") + fault);
}

/// Reads a stream's bytes, and then the bits of its scan.
class JpegBits {
 public:
  explicit JpegBits(std::string_view stream) : rest_(stream) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  int byte() { return static_cast<unsigned char>(take(1).front()); }
  int word() {
    const int high = byte();
    return high << 8 | byte();
  }
  /// Takes a marker's segment, which begins with its length.
  JpegBits segment() { return JpegBits(take(static_cast<std::size_t>(word()) - 2)); }

  /// Returns the next 16 bits. Past the scan's end they are 0, and may not be taken.
  unsigned peek() {
    while (held_ <= 48 && !rest_.empty() && (rest_[0] != '\xFF' || (rest_.size() > 1 && rest_[1] == 0))) {
      const auto next = static_cast<unsigned char>(rest_[0]);
      rest_.remove_prefix(next == 0xFF ? 2 : 1);  // A zero is stuffed after each 0xFF.
      bits_ |= std::uint64_t{next} << (56 - held_);
      held_ += 8;
    }
    return static_cast<unsigned>(bits_ >> 48);
  }
  int bits(int count) {
    const unsigned value = peek() >> (16 - count);
    expect(count <= held_, "ends too soon");
    bits_ <<= count;
    held_ -= count;
    return static_cast<int>(value);
  }

 private:
  std::string_view take(std::size_t count) {
    expect(count <= rest_.size(), "ends too soon");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
  std::uint64_t bits_ = 0;
  int held_ = 0;
};

/// A Huffman code for the number of bits in a difference.
class DifferenceCode {
 public:
  void define(JpegBits& segment) {
    std::array<int, 16> counts{};
    for (int& count : counts) count = segment.byte();
    // The table is indexed by the next 16 bits, and codes count up from the shortest.
    table_.clear();
    for (int length = 1; length <= 16; ++length) {
      for (int k = 0; k < counts.at(length - 1); ++k) {
        const int size = segment.byte();
        expect(size <= 16 && table_.size() < std::size_t{1} << 16, "has a bad code");
        table_.insert(table_.end(), std::size_t{1} << (16 - length),
                      {static_cast<std::uint8_t>(length), static_cast<std::uint8_t>(size)});
      }
    }
  }

  int difference(JpegBits& scan) const {
    const unsigned next = scan.peek();
    expect(next < table_.size(), "has a bad code");
    const auto [length, size] = table_[next];
    scan.bits(length);
    if (size == 0 || size == 16) return size == 0 ? 0 : 1 << 15;
    const int value = scan.bits(size);
    return value >> (size - 1) != 0 ? value : value - (1 << size) + 1;
  }

 private:
  struct Entry {
    std::uint8_t length;
    std::uint8_t size;
  };

  std::vector<Entry> table_;
};

int predicted(int predictor, int left, int above, int corner) {
  switch (predictor) {
    case 1:
      return left;
    case 2:
      return above;
    case 3:
      return corner;
    case 4:
      return left + above - corner;
    case 5:
      return left + ((above - corner) >> 1);
    case 6:
      return above + ((left - corner) >> 1);
    default:
      return (left + above) >> 1;
  }
}

}  // namespace

std::vector<std::uint16_t> decode_lossless_jpeg(std::string_view stream, Index most) {
  enum Marker : std::uint16_t {
    kFrame = 0xFFC3,
    kCodes = 0xFFC4,
    kStart = 0xFFD8,
    kScan = 0xFFDA,
    kRestarts = 0xFFDD
  };
  JpegBits in(stream);
  expect(in.word() == kStart, "does not begin as one");
  std::array<DifferenceCode, 4> codes;
  int precision = 0;
  Index rows = 0;
  Index cols = 0;
  Index components = 0;
  for (int marker = in.word(); marker != kScan; marker = in.word()) {
    JpegBits segment = in.segment();
    if (marker == kFrame) {
      precision = segment.byte();
      rows = segment.word();
      cols = segment.word();
      components = segment.byte();
      for (Index k = 0; k < components; ++k)
        expect((segment.word() & 0xFF) == 0x11 && segment.byte() >= 0, "is subsampled");
    }
    while (marker == kCodes && !segment.empty()) codes.at(segment.byte() & 3).define(segment);
    expect(marker != kRestarts || segment.word() == 0, "has restart markers, which are not read");
  }
  const Index width = cols * components;
  expect(precision >= 2 && precision <= 16 && rows * width > 0, "has no lossless frame");
  // Each sample takes at least one bit.
  expect(rows * width <= std::min<Index>(most, 8 * std::ssize(stream)), "has too many samples");

  JpegBits header = in.segment();
  expect(header.byte() == components, "has several scans");
  std::vector<const DifferenceCode*> code_of(components);
  for (const DifferenceCode*& code : code_of) code = &codes.at(header.word() >> 4 & 3);
  const int predictor = header.byte();
  const int shift = header.word() & 15;
  expect(predictor >= 1 && predictor <= 7 && shift < precision, "has a bad scan");

  std::vector<std::uint16_t> samples(rows * width);
  for (Index row = 0; row < rows; ++row) {
    for (Index x = 0; x < width;) {
      for (const DifferenceCode* code : code_of) {
        std::uint16_t* own = &samples[row * width + x];
        const bool first = x++ < components;
        const int guess = row == 0 ? (first ? 1 << (precision - shift - 1) : own[-components])
                          : first
                              ? own[-width]
                              : predicted(predictor, own[-components], own[-width], own[-width - components]);
        *own = static_cast<std::uint16_t>(guess + code->difference(in));
      }
    }
  }
  for (std::uint16_t& sample : samples) sample = static_cast<std::uint16_t>(sample << shift);
  return samples;
}

}  // namespace subpix::io
