// How each type of a request's members is read from a Value, and becomes one. The jobs check the ranges,
// since their own callers need that too.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "subpix/workflow/schema.h"

namespace subpix::workflow {

/// A value of the wrong form. The message says what was expected, such as "a number".
class BadValue : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Throws BadValue, with what was expected, unless the condition is met.
void require(bool met, const std::string& expected);

/// Calls `attempt`, and rewords any BadValue that it throws.
void reword_error(const std::string& expected, const std::function<void()>& attempt);

/// Returns whether the value is this text.
[[nodiscard]] bool is_word(const Value& value, std::string_view word);

/// Returns the items of a list, or of text that is split at any of the separators. Any other value is one
/// item.
[[nodiscard]] std::vector<Value> items_of(const Value& value, std::string_view separators = ",");

/// Returns a list of from `least` to `most` numbers.
[[nodiscard]] std::vector<double> numbers_of(const Value& value, std::size_t least, std::size_t most,
                                             const std::string& expected);

/// Returns a count of bytes, which may have a unit in powers of 1024, as in "512M" or "1.5GiB".
[[nodiscard]] Index bytes_of(const Value& value);

// Each of these throws BadValue unless the whole value has the target's type.
void read(const Value& value, int& target);
void read(const Value& value, Index& target);
void read(const Value& value, std::uint64_t& target);
void read(const Value& value, double& target);
void read(const Value& value, std::string& target);
void read(const Value& value, Size& target);
void read(const Value& value, Pixel& target);
void read(const Value& value, Point& target);
void read(const Value& value, Offset& target);
void read(const Value& value, io::Input& target);
void read(const Value& value, io::Output& target);

template <class T>
[[nodiscard]] T as(const Value& value) {
  T target{};
  read(value, target);
  return target;
}

template <class T>
void read(const Value& value, std::optional<T>& target) {
  target = as<T>(value);
}

/// An empty list stands for no value.
[[nodiscard]] Value list_of(std::vector<Value> items, char separator = ',');
[[nodiscard]] inline Value word(std::string_view text) {
  return {std::string(text)};
}

/// Returns a member of a request as a value. An empty name stands for none.
template <class T>
[[nodiscard]] Value value_of(const T& member) {
  if constexpr (std::is_integral_v<T>) {
    return std::in_range<Index>(member) ? Value{static_cast<Index>(member)} : word(std::to_string(member));
  } else if constexpr (std::is_same_v<T, double>) {
    return {member};
  } else if constexpr (std::is_same_v<T, std::string>) {
    return member.empty() ? Value{} : Value{member};
  } else if constexpr (std::is_same_v<T, io::Input>) {
    return member.empty() && !member.array && !member.field ? Value{} : Value{member};
  } else if constexpr (std::is_same_v<T, io::Output>) {
    return member.empty() && member.store == nullptr ? Value{} : Value{member};
  } else if constexpr (std::is_same_v<T, Size>) {
    return member.rows == member.cols ? Value{member.rows} : list_of({{member.rows}, {member.cols}}, 'x');
  } else {
    const auto [down, across] = member;
    return list_of({{down}, {across}});
  }
}

template <class T>
[[nodiscard]] Value value_of(const std::optional<T>& target) {
  return target ? value_of(*target) : Value{};
}

template <class T>
[[nodiscard]] Value value_of(const std::vector<T>& targets) {
  std::vector<Value> items;
  items.reserve(targets.size());
  for (const T& target : targets) items.push_back(value_of(target));
  return list_of(std::move(items));
}

/// The type that the schema gives for a member of this C++ type.
template <class T>
inline constexpr Option::Type kTypeOf = std::is_integral_v<T>            ? Option::Type::integer
                                        : std::is_same_v<T, double>      ? Option::Type::number
                                        : std::is_same_v<T, std::string> ? Option::Type::text
                                        : std::is_same_v<T, Size>        ? Option::Type::size
                                        : std::is_same_v<T, io::Input>   ? Option::Type::raster
                                        : std::is_same_v<T, io::Output>  ? Option::Type::output
                                                                         : Option::Type::numbers;
template <class T>
inline constexpr Option::Type kTypeOf<std::optional<T>> = kTypeOf<T>;

}  // namespace subpix::workflow
