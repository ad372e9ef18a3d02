#include "offsets/strips.h"

#include <algorithm>

#include "core/message.h"

namespace subpix::offsets {

Strips::Strips(const Sweep& sweep, std::span<FieldSink* const> sinks)
    : count_(sweep.grids.front().count), journal_(sweep.journal), sinks_(sinks), strip_(sinks.size()) {
  const auto take = [&](std::string_view bytes) {
    MessageReader record(bytes);
    MessageReader::require(record.get<Size>() == count_ && record.get<Index>() == done_);
    for (std::vector<Match>& matches : strip_) matches = record.get_all<Match>();
    return true;
  };
  while (journal_ != nullptr && done_ < count_.rows && journal_->replay(take)) deliver();
}

void Strips::add(const Rect& place, Index rows, std::span<const std::vector<Match>> matches) {
  for (std::size_t k = 0; k < strip_.size(); ++k) {
    strip_[k].resize(rows * count_.cols);
    for (Index i = 0; i < place.rows; ++i) {
      std::copy_n(&matches[k][i * place.cols], place.cols,
                  &strip_[k][(place.row - done_ + i) * count_.cols + place.col]);
    }
  }
  filled_ += place.area();
  if (filled_ < rows * count_.cols) return;
  filled_ = 0;
  if (journal_ != nullptr) {
    Message record;
    record.put(count_).put(done_);
    for (const std::vector<Match>& one : strip_) record.put_all(one);
    journal_->record(record.bytes());
  }
  deliver();
}

void Strips::deliver() {
  for (std::size_t k = 0; k < strip_.size(); ++k) sinks_[k]->write(done_, strip_[k]);
  done_ += std::ssize(strip_.front()) / count_.cols;
}

}  // namespace subpix::offsets
