#include "tiling/program.h"

#include <algorithm>
#include <numeric>

#include "tiling/reach.h"

namespace tflpipe::memory {
namespace {

using Step = TileProgram::Step;

bool contains(const Region& outer, const Region& inner) {
  return outer[0].contains(inner[0]) && outer[1].contains(inner[1]);
}

class Writer {
 public:
  Writer(const Network& network, const Stage& stage)
      : network_(network), stage_(stage), demands_(network.images.size()), pieces_(network.images.size(), -1) {
    for (int index = stage.first; index <= stage.last; ++index) {
      const ImageOp& layer = network.layers[index];
      for (const auto& [input, image] : layer.operands) {
        const bool is_new = std::ranges::count(inputs_, image) == 0;
        if (network.images[image].writer < stage.first && is_new) inputs_.push_back(image);
      }
      if (network.images[layer.result].last_reader > stage.last) outputs_.push_back(layer.result);
    }
    cuts_.push_back(0);
    std::partial_sum(stage.bands.begin(), stage.bands.end(), std::back_inserter(cuts_));
  }

  std::optional<TileProgram> write() {
    const int band_count = static_cast<int>(stage_.bands.size());
    std::vector<std::vector<Tile>> tiles(band_count);
    for (int band = 0; band < band_count; ++band) {
      for (int column = 0; column < stage_.columns; ++column) {
        if (!plan_tile(band, column, tiles[band].emplace_back())) return std::nullopt;
      }
    }

    // Bands that are views are all taken first. The input then ends, and each band frees its rows once it is read.
    std::vector<std::vector<int>> sources(band_count);
    for (const int image : inputs_) {
      const int whole = add({.image = image, .region = whole_of(image)}, {});
      for (std::vector<int>& band : sources) band.push_back(whole);
    }
    for (int band = 0; band < band_count; ++band) take_views(tiles[band], sources[band]);

    std::vector<std::vector<int>> bands(outputs_.size());
    for (band_ = 0; band_ < band_count; ++band_) {
      std::vector<std::vector<int>> parts(outputs_.size());
      for (const Tile& tile : tiles[band_]) run_tile(tile, sources[band_], parts);
      for (std::size_t output = 0; output < outputs_.size(); ++output) bands[output].push_back(join(parts[output]));
    }
    band_ = band_count - 1;
    for (std::vector<int>& parts : bands) {
      if (stage_.is_reversed) std::ranges::reverse(parts);
      join(parts);
    }
    program_.output_count = static_cast<int>(outputs_.size());
    return std::move(program_);
  }

 private:
  struct Tile {
    /// In the order of `inputs_`, of the stage's layers, and of `outputs_`.
    std::vector<Region> inputs;
    std::vector<Reach> reaches;
    std::vector<Region> outputs;
  };

  Region whole_of(int image) const {
    return {Span{0, network_.images[image].size[0]}, Span{0, network_.images[image].size[1]}};
  }
  const Region& region_of(int piece) const { return program_.steps[piece].region; }

  /// Works back from the tile's share of the outputs.
  bool plan_tile(int band, int column, Tile& tile) {
    for (const int image : inputs_) demands_[image] = {};
    for (int index = stage_.first; index <= stage_.last; ++index) demands_[network_.layers[index].result] = {};
    for (const int image : outputs_) {
      const auto [rows, columns] = network_.images[image].size;
      Region share{Span{cuts_[band] * rows / cuts_.back(), cuts_[band + 1] * rows / cuts_.back()},
                   Span{column * columns / stage_.columns, (column + 1) * columns / stage_.columns}};
      if (stage_.is_reversed) share[0] = {rows - share[0].end, rows - share[0].begin};
      demands_[image] = {share, share};
      if (demands_[image].empty()) return false;
      tile.outputs.push_back(share);
    }
    tile.reaches.resize(stage_.last - stage_.first + 1);
    for (int index = stage_.last; index >= stage_.first; --index) {
      const ImageOp& layer = network_.layers[index];
      const Reach& reach = tile.reaches[index - stage_.first] = reach_of(network_, layer, demands_[layer.result]);
      const bool has_pad = layer.pad || layer.kind == ImageOp::Kind::Border;
      if (reach.demand.empty() || (reach.padded && !has_pad)) return false;
      for (const auto& [input, image] : layer.operands) demands_[image].include(reach.demand);
    }
    for (const int image : inputs_) tile.inputs.push_back(demands_[image].present);
    return true;
  }

  void take_views(const std::vector<Tile>& tiles, std::vector<int>& sources) {
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const Image& image = network_.images[inputs_[input]];
      if (!image.has_views || image.last_reader > stage_.last) continue;
      Region band{tiles.front().inputs[input][0], Span{0, image.size[1]}};
      for (const Tile& tile : tiles) {
        band[0] = {std::min(band[0].begin, tile.inputs[input][0].begin),
                   std::max(band[0].end, tile.inputs[input][0].end)};
      }
      sources[input] = slice(sources[input], band);
    }
  }

  void run_tile(const Tile& tile, const std::vector<int>& sources, std::vector<std::vector<int>>& parts) {
    for (std::size_t input = 0; input < inputs_.size(); ++input) pieces_[inputs_[input]] = sources[input];
    for (int index = stage_.first; index <= stage_.last; ++index) {
      const int result = network_.layers[index].result;
      pieces_[result] = run_layer(index, tile.reaches[index - stage_.first]);
      const auto output = std::ranges::find(outputs_, result) - outputs_.begin();
      if (output < std::ssize(outputs_)) parts[output].push_back(slice(pieces_[result], tile.outputs[output]));
    }
  }

  /// The region that a layer's operands are brought to: what it asked for, or what it has if that will do.
  Region operand_region(const ImageOp& layer, const Reach& reach) const {
    const Region& asked = reach.demand.present;
    const int image = layer.operands.front().image;
    const Region& held = region_of(pieces_[image]);
    if (held == asked || stage_.trims_early || reach.padded || !contains(whole_of(image), held)) return asked;
    for (const ImageOp::Operand& operand : layer.operands) {
      const bool is_input = network_.images[operand.image].writer < stage_.first;
      if (is_input || region_of(pieces_[operand.image]) != held) return asked;
    }
    const std::optional<Region> yield = yield_of(network_, layer, reach.padding, held);
    return yield && contains(*yield, *yield_of(network_, layer, reach.padding, asked)) ? held : asked;
  }

  int run_layer(int index, const Reach& reach) {
    const ImageOp& layer = network_.layers[index];
    Region region = operand_region(layer, reach);
    operands_.clear();
    for (const auto& [input, image] : layer.operands) operands_.push_back(slice(pieces_[image], region));
    if (reach.padded) region = *reach.padded;
    const Region yield = *yield_of(network_, layer, reach.padding, region);

    const bool is_border = layer.kind == ImageOp::Kind::Border;
    if (is_border && !reach.padded) return add({Step::Kind::Rename, layer.result, yield}, operands_);
    if (reach.padded) {
      operands_.front() = add({Step::Kind::Pad, layer.operands.front().image, region, index}, operands_);
      if (is_border) return add({Step::Kind::Rename, layer.result, yield}, operands_);
    }
    return add({Step::Kind::Run, layer.result, yield, index, reach.padding}, operands_);
  }

  int slice(int piece, const Region& region) {
    if (region_of(piece) == region) return piece;
    return add({Step::Kind::Slice, program_.steps[piece].image, region}, {&piece, 1});
  }

  int join(const std::vector<int>& parts) {
    if (parts.size() == 1) return parts.front();
    const Region& first = region_of(parts.front());
    const Region& last = region_of(parts.back());
    const Region region{Span{first[0].begin, last[0].end}, Span{first[1].begin, last[1].end}};
    return add({Step::Kind::Join, program_.steps[parts.front()].image, region}, parts);
  }

  int add(Step step, std::span<const int> operands) {
    step.band = band_;
    step.first_operand = static_cast<int>(program_.operands.size());
    step.operand_count = static_cast<int>(operands.size());
    program_.operands.insert(program_.operands.end(), operands.begin(), operands.end());
    program_.steps.push_back(step);
    return static_cast<int>(program_.steps.size()) - 1;
  }

  const Network& network_;
  const Stage& stage_;
  /// Images that the stage takes from outside, and that are read outside it.
  std::vector<int> inputs_;
  std::vector<int> outputs_;
  std::vector<std::int64_t> cuts_;
  /// By image, for the tile in hand.
  std::vector<Demand> demands_;
  std::vector<int> pieces_;
  std::vector<int> operands_;
  int band_ = 0;
  TileProgram program_;
};

}  // namespace

std::optional<TileProgram> write_program(const Network& network, const Stage& stage) {
  return Writer(network, stage).write();
}

}  // namespace tflpipe::memory
