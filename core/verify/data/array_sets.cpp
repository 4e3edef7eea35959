#include "verify/data/array_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <filesystem>
#include <map>

#include "tflpipe/error.h"
#include "verify/data/array_keys.h"
#include "verify/data/csv_samples.h"
#include "verify/data/raw_samples.h"

namespace tflpipe::data {
namespace {

/// Files under the key of the input that they are for, or under no key if they must say that themselves.
struct Series {
  Tensor input;
  std::vector<std::string> files;
};

std::map<std::string, Series> by_key(const std::vector<std::string>& files, const DataFiles& data, Graph graph,
                                     std::span<const Tensor> needed) {
  const bool has_keys_inside = data.form == Form::Arrays && (!data.is_folder || boost::iends_with(files[0], ".npz"));
  if (has_keys_inside || needed.size() == 1) return {{"", {has_keys_inside ? Tensor() : needed[0], files}}};
  std::map<std::string, Series> series;
  for (const std::string& file : files) {
    const std::vector<std::string> steps = data.steps_to(file);
    const std::string key = steps.size() == 1 ? std::filesystem::path(file).stem().string() : steps[0];
    const Tensor input = input_keyed(graph, key);
    if (!input || !data.is_folder) {
      throw UsageError(
          fmt::format("the model needs {} inputs, and nothing says which {} is for; give a .npz file, or a folder "
                      "with a file or sub-folder for each, named input_0, input_1, ... or as the tensors",
                      needed.size(), printable(file)));
    }
    series.try_emplace(key, Series{input, {}}).first->second.files.push_back(file);
  }
  return series;
}

}  // namespace

ArraySets::ArraySets(const DataFiles& data, Graph graph, std::span<const Tensor> needed,
                     const Preparation& preparation) {
  std::shared_ptr<SeekableFile> scratch;
  std::vector<std::string> files = data.files;
  const std::string labels_path = std::filesystem::path(data.path) / "labels.npy";
  if (files.size() > 1 && std::erase(files, labels_path) > 0) labels = open_arrays(labels_path, scratch).at(0);

  std::map<int, std::vector<std::string>> columns;
  const auto open = [&](const std::string& file, Tensor input) -> std::vector<StoredArray> {
    if (data.form == Form::Arrays) return open_arrays(file, scratch);
    if (data.form == Form::Raw) return {open_raw_samples(file, input, preparation.dtype)};
    const CsvSamples table = read_csv_samples(file, input, preparation, scratch);
    const std::vector<std::string>& usual = columns.try_emplace(input.id(), table.columns).first->second;
    if (usual != table.columns && std::ranges::is_permutation(usual, table.columns))
      throw UsageError(fmt::format("{} has its columns in another order than the tables before it", printable(file)));
    class_names.insert(class_names.end(), table.class_names.begin(), table.class_names.end());
    return {table.array};
  };
  for (const auto& [key, series] : by_key(files, data, graph, needed)) {
    if (!sets.empty() && sets.size() != series.files.size()) {
      throw UsageError(fmt::format("{} has {} files for '{}', but {} for another input", printable(data.path),
                                   series.files.size(), printable(key), sets.size()));
    }
    sets.resize(series.files.size());
    for (std::size_t index = 0; index < sets.size(); ++index) {
      sets[index].path = series.files[index];
      for (const StoredArray& array : open(series.files[index], series.input))
        sets[index].arrays.push_back(key.empty() ? array : array.named(key));
    }
  }
}

}  // namespace tflpipe::data
