#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tflpipe/error.h"

namespace tflpipe::files {

/// "cannot ACTION PATH: REASON", with exit status 1. A caller that blames the user throws the message on as its own.
class FileError : public Error {
 public:
  FileError(std::string_view action, const std::string& path, std::string_view reason);
  /// The reason is an `errno` value.
  FileError(std::string_view action, const std::string& path, int code);
  /// The `errno` value, or 0 if the system found nothing wrong.
  int code() const { return code_; }

 private:
  int code_ = 0;
};

/// An open file, closed when dropped and never inherited by a child. Every failure is a FileError.
class Descriptor {
 public:
  /// `flags` are those of open(2).
  Descriptor(std::string path, int flags);
  /// Opens for reading. Refuses folders, devices and pipes, which have no size and may never end.
  static Descriptor regular_file(const std::string& path);
  /// Takes over what a system call returned, or throws with `errno` if that is negative. `name` is for messages.
  static Descriptor adopt(int number, std::string name);
  Descriptor(Descriptor&& other) noexcept : path_(std::move(other.path_)), number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  int number() const { return number_; }
  std::size_t size() const;
  /// Fills `buffer` as far as the file goes, and returns how far that was.
  std::size_t read(std::span<std::byte> buffer) const;

 private:
  Descriptor(int number, std::string name) : path_(std::move(name)), number_(number) {}

  std::string path_;
  int number_;
};

}  // namespace tflpipe::files
