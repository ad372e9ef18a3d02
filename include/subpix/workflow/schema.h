// The one description of every option, for front ends. Link subpix::workflow.
//
// The command's flags, help, man page and completion, Python's keywords and their types, the settings that an
// output records and the comparison on resuming all come from it. A C++ caller needs none of it, and fills in
// a request.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "subpix/workflow/request.h"

namespace subpix::workflow {

/// An option's value. Text may stand for any of the other kinds, as it does on a command line.
struct Value {
  struct List {
    std::vector<Value> items;
    char separator = ',';  ///< This stands between the items when the list is written as text.
  };

  /// An option that is not set holds std::monostate.
  std::variant<std::monostate, bool, Index, double, std::string, List, io::Input, io::Output> content{};
};

/// Returns text that the option would read as the same value. Equal values of one option give equal text.
[[nodiscard]] std::string to_string(const Value& value);

/// One option, which is bound to its place in a request.
struct Option {
  enum class Type : std::uint8_t {
    on_off,
    integer,
    number,
    text,
    size,         ///< One length for both axes, or rows and columns.
    sizes,        ///< One size or several.
    numbers,      ///< A list of numbers, such as an offset.
    number_rows,  ///< A list of such lists.
    names,
    sample_type,
    dates,     ///< Two dates in ISO 8601.
    duration,  ///< A number with a unit of time.
    raster,    ///< An input that GDAL opens, or one in memory.
    path,      ///< Any other input file, or a folder.
    output,
  };

  /// What the option bears on. This decides whether an output records it, and whether a resumed run may
  /// change it.
  enum class Effect : std::uint8_t {
    result,    ///< It is recorded, and may not change.
    rounding,  ///< It is not recorded, but may not change. The device is such an option.
    none,      ///< It is not recorded, and may change.
  };

  /// Throws OptionError, which says what was expected and what may have been meant.
  void set(const Value& given) const;
  /// Returns the present value, or each value of an option that repeats. Returns none if it is the default.
  [[nodiscard]] std::vector<Value> given() const;

  /// Returns the help, with any range. That stands before a default that the help gives in brackets.
  [[nodiscard]] std::string meaning() const;

  [[nodiscard]] bool takes(Type type) const;
  [[nodiscard]] bool takes_file() const {
    return takes(Type::raster) || takes(Type::path) || takes(Type::output);
  }

  std::string name;  ///< Such as "min-peak".
  /// What stands for the value in help. It gives the unit or the form, such as "PIXELS".
  std::string placeholder;
  std::string help;
  std::string group;                 ///< The heading in help. An option with no heading is not listed.
  std::vector<Type> types;           ///< The value may have any one of these.
  std::vector<std::string> words{};  ///< The fixed words that it takes besides, such as "auto".
  Value default_value{};
  std::string shown_default{};  ///< The default as help shows it, or empty if help shows none.
  /// The numbers that it takes, such as "from 1 to 10". It is empty if the data set the only limits. The job
  /// checks the range, and throws OptionError.
  std::string range{};
  Effect effect = Effect::result;
  char letter = 0;  ///< The short form on a command line, or 0 if it has none.
  bool positional = false;
  bool required = false;
  bool repeats = false;  ///< Whether each value that is set adds to a list.

  std::function<void(const Value&)>
      assign{};                    ///< This writes to the request. Use set(), which words any error.
  std::function<Value()> value{};  ///< This reads from the request.
};

/// The options of one request, in the order of its help. The request must outlive them.
using Schema = std::vector<Option>;

/// Returns the option of this name, or null.
[[nodiscard]] const Option* find_option(const Schema& schema, std::string_view name);

/// Returns the schema of a request that is at its defaults.
template <class AnyRequest>
[[nodiscard]] const Schema& default_schema() {
  static AnyRequest request;
  static const Schema kSchema = declare(request);
  return kSchema;
}

/// Returns the schema of any workflow's request, with the true defaults. Each request's own declare() takes
/// whatever the request holds for its defaults, so call that one only on a new request.
template <class AnyRequest>
[[nodiscard]] Schema schema_of(AnyRequest& request) {
  const Schema& defaults = default_schema<AnyRequest>();
  Schema schema = declare(request);
  for (std::size_t k = 0; k < schema.size(); ++k) {
    schema[k].default_value = defaults[k].default_value;
    schema[k].shown_default = defaults[k].shown_default;
  }
  return schema;
}

/// Returns the text with the options that it mentions respelt. Anything else between backticks stays as it
/// is.
[[nodiscard]] std::string respelt(const Diagnostic& diagnostic, const Diagnostic::Spelling& spelling);
[[nodiscard]] inline std::string respelt(std::string_view text, const Diagnostic::Spelling& spelling) {
  return respelt({Diagnostic::Code::failure, std::string(text)}, spelling);
}

/// Spells an option as a shell's command line does. Reports use this too, since they quote such a line.
[[nodiscard]] std::string as_flag(std::string_view option, std::string_view value = {});

/// Returns the known word that `typed` is a slip for, or the start of. It is empty if there is none, or if
/// `typed` is itself known.
[[nodiscard]] std::string nearest_word(std::string_view typed, const std::vector<std::string>& known);

}  // namespace subpix::workflow
