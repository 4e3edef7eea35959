#pragma once

// How a run's files take the place of an earlier run's, for `tflpipe run` and the daemon alike.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files/listed_files.h"
#include "support/files/name_lock.h"
#include "tflpipe/bytes.h"
#include "tflpipe/value.h"

namespace tflpipe::files {

/// The text case that a run leaves when verification fails.
inline constexpr std::string_view failure_case_suffix = ".failure.case";

/// Where one model's products go.
struct Destination {
  /// The file that the run is for: the model, or a product that was asked for by name in its place.
  std::string output;
  /// That path without its extension; other products add their suffixes to it.
  std::string base;
  /// Whether the output is the input itself, which must then never be missing.
  bool in_place = false;

  bool writes_model() const;
  /// Whether a file tells of a run, as its page does, and so goes with the report even where the products stay.
  bool is_account(const std::string& path) const {
    return path == page() || path == base + std::string(failure_case_suffix);
  }
  /// A product that was asked for by name has a report of its own, and leaves that of `<stem>.tflite` alone.
  std::string report() const { return (writes_model() ? base : output) + ".report.json"; }
  std::string page() const { return (writes_model() ? base : output) + ".report.html"; }
};

/// The files that stand at a destination, held against other runs until they are replaced.
///
/// Only a file that the earlier report lists, and that nobody has changed since, is ever removed. Wherever a run is
/// killed, the report that is left lists the products that are left, and no model stands beside another's products.
class ProductSet {
 public:
  /// `paths` are those that this run writes besides its report, with the output last unless the run failed. An earlier
  /// product for which `is_input` holds stays.
  ProductSet(Destination destination, std::vector<std::string> paths,
             const std::function<bool(const std::string& path)>& is_input);

  /// Notes in `report` the earlier files that stay, then writes it and each of the paths, whose contents are asked for
  /// one at a time. Everything is staged before anything changes, so that a full disk leaves the earlier set as it was.
  /// Throws FileError.
  void replace(Value& report, const std::function<Bytes(std::size_t index)>& contents) const;

 private:
  void retire_report_of(const std::string& product);
  void note_earlier_files(Value& report) const;

  Destination destination_;
  std::vector<std::string> paths_;
  NameLock lock_;
  /// What a failed run leaves of the earlier set.
  Hashes kept_;
  /// Earlier products that do not go with the new ones, but stay since they have been edited.
  std::vector<std::string> edited_;
  std::vector<std::string> outdated_;
};

}  // namespace tflpipe::files
