#pragma once

#include <string>
#include <vector>

#include "cli/batch.h"
#include "support/files/listed_files.h"
#include "support/files/name_lock.h"
#include "tflpipe/bytes.h"

namespace tflpipe::cli {

struct NewFile {
  std::string path;
  Bytes contents;
};

/// The files that stand at a job's output, held against other runs until they are replaced.
///
/// Only a file that the earlier report lists, and that nobody has changed since, is ever removed. Wherever a run is
/// killed, the report that is left lists the products that are left, and no model stands beside another's products.
class ProductSet {
 public:
  /// `paths` are those that this run writes, besides its report. Throws UsageError if one is an input.
  ProductSet(const Job& job, const InputFiles& inputs, const std::vector<std::string>& paths);

  /// What a failed run leaves of the earlier set.
  const files::Hashes& kept() const { return kept_; }
  /// Earlier products that do not go with the new ones, but stay since they have been edited.
  const std::vector<std::string>& edited() const { return edited_; }

  /// `products` has the job's output last, if at all. Everything is staged before anything changes, so that a full
  /// disk leaves the earlier set as it was. Throws FileError.
  void replace(const std::string& report, const std::vector<NewFile>& products) const;

 private:
  void sort_out(const std::vector<std::string>& paths, const InputFiles& inputs);
  void retire_report_of(const std::string& product);

  const Job& job_;
  files::NameLock lock_;
  files::Hashes kept_;
  std::vector<std::string> edited_;
  std::vector<std::string> outdated_;
};

}  // namespace tflpipe::cli
