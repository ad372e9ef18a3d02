#include "workflow/schema/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

namespace subpix::workflow {
namespace {

template <class T>
bool parse_number(std::string_view text, T& number) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

template <class T>
bool read_integer(const Value& value, T& target) {
  if (const auto* text = std::get_if<std::string>(&value.content)) return parse_number(*text, target);
  std::optional<Index> whole;
  if (const auto* integer = std::get_if<Index>(&value.content)) whole = *integer;
  // A table with blanks in it holds its whole numbers as floats.
  if (const auto* real = std::get_if<double>(&value.content);
      real != nullptr && std::abs(*real) < 0x1p63 && *real == std::floor(*real))
    whole = static_cast<Index>(*real);
  if (!whole || !std::in_range<T>(*whole)) return false;
  target = static_cast<T>(*whole);
  return true;
}

}  // namespace

std::string to_string(const Value& value) {
  const auto& content = value.content;
  if (const auto* on = std::get_if<bool>(&content)) return *on ? "true" : "false";
  if (const auto* integer = std::get_if<Index>(&content)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&content)) return fmt::to_string(*real);
  if (const auto* text = std::get_if<std::string>(&content)) return *text;
  if (const auto* input = std::get_if<io::Input>(&content)) return input->name;
  if (const auto* output = std::get_if<io::Output>(&content)) return output->name;
  std::string text;
  if (const auto* list = std::get_if<Value::List>(&content)) {
    for (const Value& item : list->items) {
      if (&item != list->items.data()) text += list->separator;
      text += to_string(item);
    }
  }
  return text;
}

void require(bool met, const std::string& expected) {
  if (!met) throw BadValue(expected);
}

void reword_error(const std::string& expected, const std::function<void()>& attempt) try {
  attempt();
} catch (const BadValue&) {
  throw BadValue(expected);
}

bool is_word(const Value& value, std::string_view word) {
  const auto* text = std::get_if<std::string>(&value.content);
  return text != nullptr && *text == word;
}

std::vector<Value> items_of(const Value& value, std::string_view separators) {
  if (const auto* list = std::get_if<Value::List>(&value.content)) {
    require(!list->items.empty(), "a list of one item or more");
    return list->items;
  }
  const auto* text = std::get_if<std::string>(&value.content);
  if (text == nullptr) return {value};
  std::vector<Value> items;
  std::string_view rest = *text;
  for (std::size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
    end = rest.find_first_of(separators);
    items.push_back(word(rest.substr(0, end)));
  }
  return items;
}

std::vector<double> numbers_of(const Value& value, std::size_t least, std::size_t most,
                               const std::string& expected) {
  std::vector<double> numbers;
  reword_error(expected, [&] {
    for (const Value& item : items_of(value)) numbers.push_back(as<double>(item));
  });
  require(numbers.size() >= least && numbers.size() <= most, expected);
  return numbers;
}

Index bytes_of(const Value& value) {
  constexpr const char* kExpected = "a size such as 512M or 4G";
  double count = 0;
  double scale = 1;
  if (const auto* text = std::get_if<std::string>(&value.content)) {
    const std::size_t split = std::min(text->find_first_not_of("0123456789."), text->size());
    std::string unit = text->substr(split);
    for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    scale = unit.empty() || unit == "B" ? 1 : 0;
    double power = 1;
    for (const std::string prefix : {"K", "M", "G", "T"}) {
      power *= 1024;
      if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") scale = power;
    }
    require(scale > 0 && parse_number(text->substr(0, split), count), kExpected);
  } else {
    count = numbers_of(value, 1, 1, kExpected).front();
  }
  require(count >= 0 && count * scale < 0x1p62, kExpected);
  return static_cast<Index>(std::ceil(count * scale));
}

void read(const Value& value, int& target) {
  require(read_integer(value, target), "a whole number");
}

void read(const Value& value, Index& target) {
  require(read_integer(value, target), "a whole number");
}

void read(const Value& value, std::uint64_t& target) {
  require(read_integer(value, target), "a whole number from 0 up");
}

void read(const Value& value, double& target) {
  if (const auto* real = std::get_if<double>(&value.content)) {
    target = *real;
  } else if (const auto* integer = std::get_if<Index>(&value.content)) {
    target = static_cast<double>(*integer);
  } else {
    const auto* text = std::get_if<std::string>(&value.content);
    require(text != nullptr && parse_number(*text, target), "a number");
  }
}

void read(const Value& value, std::string& target) {
  target = to_string(value);
  require(!target.empty() && !std::holds_alternative<Value::List>(value.content), "a name");
}

void read(const Value& value, Size& target) {
  const std::vector<Value> sides = items_of(value, "xX");
  require(sides.size() <= 2 && read_integer(sides.front(), target.rows) &&
              read_integer(sides.back(), target.cols),
          "N or ROWSxCOLS");
}

void read(const Value& value, Pixel& target) {
  const std::vector<Value> parts = items_of(value);
  require(parts.size() == 2 && read_integer(parts[0], target.row) && read_integer(parts[1], target.col),
          "ROW,COL in whole pixels");
}

void read(const Value& value, Point& target) {
  const std::vector<double> parts = numbers_of(value, 2, 2, "ROW,COL");
  target = {parts[0], parts[1]};
}

void read(const Value& value, Offset& target) {
  const std::vector<double> parts = numbers_of(value, 2, 2, "DOWN,ACROSS");
  target = {parts[0], parts[1]};
}

void read(const Value& value, io::Input& target) {
  const auto* input = std::get_if<io::Input>(&value.content);
  require(input != nullptr || std::holds_alternative<std::string>(value.content), "a file or an array");
  target = input != nullptr ? *input : io::Input(as<std::string>(value));
}

void read(const Value& value, io::Output& target) {
  const auto* output = std::get_if<io::Output>(&value.content);
  target = output != nullptr ? *output : io::Output(as<std::string>(value));
}

Value list_of(std::vector<Value> items, char separator) {
  return items.empty() ? Value{} : Value{Value::List{std::move(items), separator}};
}

}  // namespace subpix::workflow
