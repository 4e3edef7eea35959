#include "tiling/cost.h"

#include <algorithm>

#include "targets/placement/arena.h"

namespace tflpipe::memory {
namespace {

using Step = TileProgram::Step;
using enum Step::Kind;

/// What each added operator takes of the tail, with its result and the constants that it seldom shares.
constexpr std::int64_t slice_tail = 64 + (2 * placement::tail_bytes_per_tensor);
constexpr std::int64_t join_tail = 120 + placement::tail_bytes_per_tensor;
constexpr std::int64_t pad_tail = 128 + (2 * placement::tail_bytes_per_tensor);

std::int64_t pixels(const Region& region) { return region[0].size() * region[1].size(); }

class Estimator {
 public:
  Estimator(const Network& network, const Stage& stage, const TileProgram& program)
      : network_(network), stage_(stage), program_(program), pieces_(program.steps.size()) {
    find_owners();
  }

  StageCost run() {
    StageCost result{overheads(), std::vector<std::int64_t>(stage_.bands.size()), std::ssize(pieces_)};
    std::vector<std::int64_t> freed(pieces_.size() + 1);
    for (const Piece& piece : pieces_) freed[piece.last_read] += piece.bytes;
    std::int64_t live = network_.layers[stage_.first].bytes_before;
    for (int index = 0; index < std::ssize(pieces_); ++index) {
      const Step& step = program_.steps[index];
      if (!pieces_[index].is_in_input) live += pieces_[index].bytes;
      const std::int64_t scratch = step.kind == Run ? network_.layers[step.layer].scratch_bytes : 0;
      result.band_peaks[step.band] = std::max(result.band_peaks[step.band], live + scratch - shared_bytes(index));
      live -= freed[index];
    }
    result.cost.peak = std::ranges::max(result.band_peaks);
    return result;
  }

 private:
  struct Piece {
    /// The piece whose bytes it lies in, which may be itself. Only that one has `bytes`.
    int owner = 0;
    std::int64_t bytes = 0;
    int last_read = 0;
    /// Its bytes are taken before the stage starts.
    bool is_in_input = false;
  };

  std::int64_t bytes_of(const Step& step) const {
    return pixels(step.region) * network_.images[step.image].pixel_bytes;
  }
  int operand_of(const Step& step) const { return program_.operands[step.first_operand]; }

  bool is_view(const Step& step) const {
    if (step.kind != Slice) return step.kind == Rename;
    return network_.images[step.image].has_views && step.region[1] == program_.steps[operand_of(step)].region[1];
  }

  void find_owners() {
    const int end = static_cast<int>(pieces_.size());
    std::vector<bool> is_joined(end);
    for (const Step& step : program_.steps) {
      for (const int part : program_.operands_of(step)) is_joined[part] = is_joined[part] || step.kind == Join;
    }
    for (int index = 0; index < end; ++index) {
      const Step& step = program_.steps[index];
      const Image& image = network_.images[step.image];
      Piece& piece = pieces_[index] = {index, bytes_of(step), index >= end - program_.output_count ? end : index};
      if (step.kind == Whole) {
        piece.is_in_input = true;
        if (image.last_reader > stage_.last || image.tensor.is_constant()) piece.bytes = 0;
      } else if (is_view(step) && program_.steps[operand_of(step)].kind == Whole && !is_joined[index]) {
        inherit_rows(index);
      } else if (is_view(step) && !is_joined[index]) {
        piece = {pieces_[operand_of(step)].owner};
      }
      for (const int operand : program_.operands_of(step)) pieces_[pieces_[operand].owner].last_read = index;
    }
  }

  /// Bands end in their order, so each is charged only with the rows that no later one has.
  void inherit_rows(int index) {
    const Step& step = program_.steps[index];
    const Image& image = network_.images[step.image];
    const auto is_earlier_band = [&](int other) {
      return pieces_[other].is_in_input && program_.steps[other].image == step.image;
    };
    int earlier = index - 1;
    while (!is_earlier_band(earlier)) --earlier;
    const std::int64_t rows = stage_.is_reversed ? step.region[0].end : image.size[0] - step.region[0].begin;
    const std::int64_t rest = rows * image.size[1] * image.pixel_bytes;
    pieces_[index].bytes = std::min(rest, pieces_[earlier].bytes);
    pieces_[index].is_in_input = true;
    pieces_[earlier].bytes -= pieces_[index].bytes;
  }

  /// How much of a step's result can lie on operands that end with it.
  std::int64_t shared_bytes(int index) const {
    const Step& step = program_.steps[index];
    const std::int64_t bytes = pieces_[index].bytes;
    if (step.kind == Join) return network_.images[step.image].has_views && is_output(index) ? bytes : 0;
    if (step.kind != Run && step.kind != Pad) return 0;
    const ImageOp& layer = network_.layers[step.layer];
    std::int64_t shared = 0;
    for (const int operand : program_.operands_of(step)) {
      const Piece& owner = pieces_[pieces_[operand].owner];
      if (owner.last_read != index) continue;
      const Step& source = program_.steps[operand];
      if (step.kind == Run && layer.works_in_place && owner.bytes >= bytes && bytes_of(source) == bytes) shared = bytes;
      // Results trail below their input, where a reversed stage keeps the rows that it has yet to read.
      if (stage_.is_reversed && owner.is_in_input) continue;
      if (network_.rules.overlap && (step.kind == Pad || layer.kind == ImageOp::Kind::Sliding)) {
        shared = std::clamp<std::int64_t>(bytes - sweep_of(step, source).lead(), 0, owner.bytes);
      }
    }
    return shared;
  }

  bool is_output(int index) const { return index >= std::ssize(pieces_) - program_.output_count; }

  Sweep sweep_of(const Step& step, const Step& source) const {
    Sweep sweep{{}, network_.images[source.image].pixel_bytes, network_.images[step.image].pixel_bytes};
    for (int i = 0; i < 2; ++i) {
      const Sweep::Axis axis = step.kind == Run ? network_.layers[step.layer].sweep.axes[i] : Sweep::Axis{};
      const std::int64_t pad = source.region[i].begin - axis.first_tap(step.region[i].begin);
      sweep.axes[i] = {source.region[i].size(), step.region[i].size(), axis.window, pad};
    }
    return sweep;
  }

  Cost overheads() const {
    Cost cost;
    for (int index = stage_.first; index <= stage_.last; ++index) {
      const ImageOp& layer = network_.layers[index];
      const Image& result = network_.images[layer.result];
      cost.extra_tail -= layer.tail_bytes + (layer.pad ? pad_tail : 0);
      cost.extra_macs -= layer.macs_per_pixel * result.size[0] * result.size[1];
    }
    for (const Step& step : program_.steps) {
      if (step.kind == Slice) cost.extra_tail += slice_tail;
      if (step.kind == Join) cost.extra_tail += join_tail;
      if (step.kind == Pad) cost.extra_tail += pad_tail;
      if (step.kind != Run) continue;
      cost.extra_tail += network_.layers[step.layer].tail_bytes;
      cost.extra_macs += network_.layers[step.layer].macs_per_pixel * pixels(step.region);
    }
    return cost;
  }

  const Network& network_;
  const Stage& stage_;
  const TileProgram& program_;
  std::vector<Piece> pieces_;
};

}  // namespace

std::optional<StageCost> estimate(const Network& network, const Stage& stage) {
  const std::optional<TileProgram> program = write_program(network, stage);
  if (!program) return std::nullopt;
  return Estimator(network, stage, *program).run();
}

std::optional<Cost> estimate(const Network& network, std::span<const Stage> stages) {
  Cost cost;
  int next = 0;
  const auto pass_untiled_to = [&](int end) {
    for (; next < end; ++next) cost = cost.then({.peak = network.layers[next].bytes_during});
  };
  for (const Stage& stage : stages) {
    if (stage.first < next || !network.can_tile(stage.first, stage.last)) return std::nullopt;
    const std::optional<StageCost> tiled = estimate(network, stage);
    if (!tiled) return std::nullopt;
    pass_untiled_to(stage.first);
    cost = cost.then(tiled->cost);
    next = stage.last + 1;
  }
  pass_untiled_to(static_cast<int>(network.layers.size()));
  return cost;
}

}  // namespace tflpipe::memory
