// What the library throws, and what it warns of. It never prints and never exits.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace subpix {

/// An error or a warning, for a program to act on and for a person to read.
///
/// The message mentions an option between backticks, as `overwrite` or, with a value, as `band=1`. Each front
/// end respells those mentions in its own way, as a flag or as a keyword.
struct Diagnostic {
  enum class Code : std::uint8_t {
    // These are errors.
    failure,            ///< The caller is not at fault, as when a disk is full.
    bad_input,          ///< An input is missing, damaged or unfit for the job.
    bad_option,         ///< An option has a bad value, or conflicts with another.
    too_little_memory,  ///< The job cannot run within the memory allowed.
    cancelled,          ///< The progress callback asked to stop.
    // These are warnings.
    assumption,       ///< An input leaves something open, and the run has assumed an answer.
    left_out,         ///< A part of an input is not in the output.
    doubtful_result,  ///< The result was written, but some of it should not be trusted.
  };

  /// Returns a front end's spelling of an option. The value is empty if the message gives none.
  using Spelling = std::function<std::string(std::string_view option, std::string_view value)>;

  /// Returns the names of the options that the diagnostic concerns, in the order of their mention.
  [[nodiscard]] std::vector<std::string> options() const;
  /// Returns the message, with every option in the spelling given.
  [[nodiscard]] std::string spelt(const Spelling& spelling) const;

  Code code = Code::failure;
  std::string message;  ///< This is one line.
};

[[nodiscard]] std::string_view to_string(Diagnostic::Code code);

/// A failure that is not the caller's doing, such as a full disk or a device fault.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  [[nodiscard]] virtual Diagnostic diagnostic() const { return {Diagnostic::Code::failure, what()}; }
};

/// A bad argument or input file. The message is one line that names it and the cause.
class InputError : public Error {
 public:
  using Error::Error;

  [[nodiscard]] Diagnostic diagnostic() const override { return {Diagnostic::Code::bad_input, what()}; }
};

/// An option with a bad value. The message reads "<option>: <cause>", with the option's name in the schema,
/// such as "min-peak".
class OptionError : public InputError {
 public:
  OptionError(const std::string& option, const std::string& cause) : InputError(option + ": " + cause) {}

  [[nodiscard]] Diagnostic diagnostic() const override;
};

/// The progress callback asked to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}

  [[nodiscard]] Diagnostic diagnostic() const override { return {Diagnostic::Code::cancelled, what()}; }
};

}  // namespace subpix
