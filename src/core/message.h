// The bytes that a run sends to its cluster or leaves in its journal. Values are copied as they lie in
// memory, so the writer and the reader must have the same version of the library and the same kind of
// machine.
#pragma once

#include <cstring>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/watch.h"
#include "subpix/cluster.h"

namespace subpix {

class Message {
 public:
  Message() { put_all(version()); }

  template <class T>
  Message& put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  template <class Values>
  Message& put_all(const Values& values) {
    static_assert(std::is_trivially_copyable_v<typename Values::value_type>);
    put(std::size(values));
    const auto bytes = std::as_bytes(std::span(values.data(), values.size()));
    bytes_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return *this;
  }

  /// Begins a new message in the same memory.
  void clear() {
    bytes_.clear();
    put_all(version());
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : left_(bytes) {
    const std::vector<char> letters = get_all<char>();
    if (const std::string theirs(letters.begin(), letters.end()); theirs != version())
      throw Error("subpix " + std::string(version()) + " cannot share a run with subpix " + theirs);
  }

  template <class T>
  [[nodiscard]] T get() {
    T value;
    std::memcpy(&value, take(1, sizeof value), sizeof value);
    return value;
  }

  template <class T>
  [[nodiscard]] std::vector<T> get_all() {
    const auto count = get<std::size_t>();
    const char* first = take(count, sizeof(T));
    std::vector<T> values(count);
    if (count > 0) std::memcpy(values.data(), first, count * sizeof(T));
    return values;
  }

  static void require(bool sound) {
    if (!sound) throw Error("a record of the work done is damaged, or is for another run");
  }

 private:
  const char* take(std::size_t count, std::size_t each) {
    require(count <= left_.size() / each);
    const char* first = left_.data();
    left_.remove_prefix(count * each);
    return first;
  }

  std::string_view left_;
};

/// Waits for the cluster's next reply, and meanwhile lets the caller cancel the run.
[[nodiscard]] inline std::string await_reply(Cluster& cluster, Watch& watch) {
  while (true) {
    if (std::optional<std::string> reply = cluster.receive()) return std::move(*reply);
    watch.report();
  }
}

}  // namespace subpix
