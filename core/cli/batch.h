#pragma once

#include <string>
#include <vector>

#include "cli/input_files.h"
#include "support/files/product_set.h"
#include "tflpipe/pipeline.h"

namespace tflpipe::cli {

/// One model of a run, and where its products go.
struct Job : files::Destination {
  std::string input;
  std::string stem;
  /// The stem with its sub-folders, which no other job has.
  std::string name;
};

/// Expands folders, gives each model its place at or under `output`, and adds the models to `inputs`.
/// Throws UsageError if two would write one file, or one would overwrite an input.
std::vector<Job> plan_jobs(const std::vector<std::string>& paths, const std::string& output, InputFiles& inputs);

/// A lone job as it is once its products are known: only they tell a plugin's own kind of file from a new folder with
/// a dot in its name.
Job with_products_known(const Job& job, const std::string& output, const std::vector<Product>& products);

/// The product that `path` asks for by its ending, or null.
const Product* product_named_by(const std::string& path, const std::vector<Product>& products);

}  // namespace tflpipe::cli
