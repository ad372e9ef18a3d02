// What the library throws. It never prints and never exits.
#pragma once

#include <stdexcept>
#include <string>

namespace subpix {

/// A failure that is not the caller's doing: a full disk, a device fault.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad argument or input file. The message is one line that names it and the cause.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An option with a bad value. The message reads "<option>: <cause>", where the option is spelt as its
/// command-line flag without the leading dashes.
class OptionError : public InputError {
 public:
  OptionError(const std::string& option, const std::string& cause) : InputError(option + ": " + cause) {}
};

/// The progress callback asked to stop.
class Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

}  // namespace subpix
