// A scratch folder in which tests run the built command.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "subpix/field.h"

namespace subpix::cli {

struct Outcome {
  int status = -1;  ///< -1 if a signal ended the process.
  int signal = 0;
  std::string out;
  std::string err;
};

/// Command lines are split at spaces, with no shell.
class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  [[nodiscard]] Outcome run(const std::string& arguments) const;
  /// These throw unless the program succeeds, and return its standard output.
  std::string subpix(const std::string& arguments) const;
  std::string tool(const std::string& command_line) const;
  /// Runs with --json.
  [[nodiscard]] nlohmann::json summary(const std::string& arguments) const;
  /// Sends `signal` once the command has begun a file.
  [[nodiscard]] Outcome interrupt(const std::string& arguments, int signal) const;

  /// Writes a.tif and b.tif: speckle of 400x400, moved by (3.3, -2.6), unless `flags` say otherwise.
  void make_pair(const std::string& flags = "") const;

  /// Expects exit status 2, one line that holds every one of `words`, and no change to the folder.
  void expect_refused(const std::string& arguments, std::initializer_list<std::string> words) const;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::set<std::string> files() const;
  [[nodiscard]] std::string contents(const std::string& name) const;
  void write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] Field field(const std::string& name) const;

 private:
  [[nodiscard]] pid_t start(const std::string& program, const std::string& arguments) const;
  [[nodiscard]] Outcome finish(pid_t process) const;

  std::filesystem::path root_;
  std::filesystem::path folder_;
};

/// Expects at least the share `measured` of the windows to be measured, and each of those to be right.
void expect_shift(const Field& field, Offset shift, double measured = 1);

}  // namespace subpix::cli
