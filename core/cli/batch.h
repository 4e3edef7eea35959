#pragma once

#include <string>
#include <vector>

#include "cli/input_files.h"
#include "tflpipe/pipeline.h"

namespace tflpipe::cli {

/// One model of a run, and where its products go.
struct Job {
  std::string input;
  /// The file that the run is for: the model, or the product that `-o` names in its place.
  std::string output;
  /// That path without its extension; other products add their suffixes to it.
  std::string base;
  std::string stem;
  /// The stem with its sub-folders, which no other job has.
  std::string name;
  /// Whether `-o` spells the input's own path, which is the one way to replace an input.
  bool in_place = false;

  bool writes_model() const;
  /// A product that was asked for by name has a report of its own, and leaves that of `<stem>.tflite` alone.
  std::string report() const { return (writes_model() ? base : output) + ".report.json"; }
  std::string page() const { return (writes_model() ? base : output) + ".report.html"; }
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
