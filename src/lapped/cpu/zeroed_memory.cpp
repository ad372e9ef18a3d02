#include "lapped/cpu/zeroed_memory.h"

#include <sys/mman.h>

#include <memory>

#include "core/rect.h"

namespace subpix::lapped {

void ZeroedMemory::Unmap::operator()(void* start) const {
  munmap(start, bytes);
}

void* ZeroedMemory::reserve(Index bytes) {
  constexpr Index kHugePage = Index{2} << 20;
  if (bytes <= capacity_) return data_;
  *this = {};
  if (bytes < kHugePage / 2) {
    data_ = small_.reserve(bytes);
    capacity_ = bytes;
    return data_;
  }
  const Index whole_pages = round_up(bytes, kHugePage);
  std::size_t room = whole_pages + kHugePage;
  void* start = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {start, Unmap{room}};
  data_ = std::align(kHugePage, whole_pages, start, room);
  capacity_ = whole_pages;
  prefer_huge_pages(data_, whole_pages);
  return data_;
}

}  // namespace subpix::lapped
