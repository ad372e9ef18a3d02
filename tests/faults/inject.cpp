// Injects a fault into a process that preloads this. FAULT is "KIND TURN PART": the fault comes with that
// turn of the reads, writes or flushes of files whose path holds PART. A process that survives prints how
// many there were.
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

namespace {

std::atomic<long> turns = 0;

struct Fault {
  Fault() {
    const char* text = std::getenv("FAULT");  // NOLINT(concurrency-mt-unsafe)
    std::istringstream(text != nullptr ? text : "") >> kind >> turn >> part;
    on_reads = kind == "unreadable" || kind == "shrink" || kind == "hang";
  }

  std::string kind;
  long turn = 0;
  std::string part;
  bool on_reads = false;
};

/// Whether the call is to fail, with errno set. `tear` does a part of a write.
template <class Tear>
bool strikes(int descriptor, bool reading, Tear tear, bool flushing = false) {
  static const Fault& fault = *new Fault;  // Calls come until the very end.
  if (reading != fault.on_reads || flushing != (fault.kind == "unflushed")) return false;
  std::error_code error;
  const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
  if (path.native().find(fault.part) == std::string::npos) return false;
  const long turn = ++turns;
  if (turn < fault.turn) return false;
  if (fault.kind == "full" || fault.kind == "unflushed" || fault.kind == "unreadable") {
    errno = reading ? EIO : ENOSPC;
    return true;
  }
  if (turn > fault.turn) return false;
  if (fault.kind == "shrink") std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
  if (fault.kind == "kill") tear();
  if (!reading || fault.kind == "hang")
    kill(getpid(), fault.kind == "kill" ? SIGKILL : fault.kind == "interrupt" ? SIGINT : SIGTERM);
  while (fault.kind == "hang") pause();
  return false;
}

bool strikes(int descriptor, bool reading) {
  return strikes(descriptor, reading, [] {});
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

[[gnu::destructor]] void report() {
  std::fprintf(stderr, "turns: %ld\n", turns.load());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ssize_t pwrite(int descriptor, const void* data, size_t bytes, off_t at) {
  auto* const call = real(pwrite, "pwrite");
  return strikes(descriptor, false, [&] { call(descriptor, data, bytes / 2, at); })
             ? -1
             : call(descriptor, data, bytes, at);
}

size_t fwrite(const void* data, size_t size, size_t count, FILE* file) {
  return strikes(fileno(file), false) ? 0 : real(fwrite, "fwrite")(data, size, count, file);
}

int fsync(int descriptor) {
  return strikes(
             descriptor, false, [] {}, true)
             ? -1
             : real(fsync, "fsync")(descriptor);
}

ssize_t pread(int descriptor, void* data, size_t bytes, off_t at) {
  return strikes(descriptor, true) ? -1 : real(pread, "pread")(descriptor, data, bytes, at);
}

ssize_t preadv(int descriptor, const iovec* pieces, int count, off_t at) {
  return strikes(descriptor, true) ? -1 : real(preadv, "preadv")(descriptor, pieces, count, at);
}

size_t fread(void* data, size_t size, size_t count, FILE* file) {
  return strikes(fileno(file), true) ? 0 : real(fread, "fread")(data, size, count, file);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
