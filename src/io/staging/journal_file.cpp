#include "io/staging/journal_file.h"

#include <libdeflate.h>

#include <utility>

namespace subpix::io {
namespace {

struct RecordHead {
  Index bytes = 0;
  std::uint64_t sum = 0;
};

/// The checksum covers the length too, or a run of zeros would pass for empty records.
RecordHead head_of(std::string_view record) {
  const Index bytes = std::ssize(record);
  return {bytes, checksum(std::as_bytes(std::span(record)), checksum(std::as_bytes(std::span(&bytes, 1))))};
}

}  // namespace

std::uint32_t checksum(std::span<const std::byte> bytes, std::uint32_t before) {
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

bool JournalFile::replay(const std::function<bool(std::string_view)>& take) {
  constexpr Index kHead = sizeof(RecordHead);
  if (RecordHead head; left_ >= kHead && file_.read(end_, std::as_writable_bytes(std::span(&head, 1))) &&
                       head.bytes >= 0 && head.bytes <= left_ - kHead) {
    std::string bytes(head.bytes, '\0');
    if (file_.read(end_ + kHead, std::as_writable_bytes(std::span(bytes))) &&
        head_of(bytes).sum == head.sum && take(bytes)) {
      end_ += kHead + head.bytes;
      left_ -= kHead + head.bytes;
      return true;
    }
  }
  drop_the_rest();
  return false;
}

void JournalFile::record(std::string_view bytes) {
  drop_the_rest();
  const RecordHead head = head_of(bytes);
  file_.write(end_, std::as_bytes(std::span(&head, 1)));
  file_.write(end_ + Index{sizeof head}, std::as_bytes(std::span(bytes)));
  end_ += Index{sizeof head} + head.bytes;
}

void JournalFile::drop_the_rest() {
  if (std::exchange(left_, 0) > 0) file_.resize(end_);
}

}  // namespace subpix::io
