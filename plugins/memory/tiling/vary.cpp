#include "tiling/vary.h"

#include <algorithm>

#include "tiling/bands.h"

namespace tflpipe::memory {
namespace {

enum class Change : std::uint8_t { Direction, Trimming, Rows, Bands, Columns, Start, End, Merge, Drop, Add };
using enum Change;
/// Those that help most often are listed more than once.
constexpr Change changes[] = {Direction, Direction, Trimming, Rows, Rows,  Rows, Rows, Bands,
                              Bands,     Columns,   Start,    End,  Merge, Drop, Add};

void cut_anew(const Network& network, Stage& stage, int bands) {
  if (!network.can_tile(stage.first, stage.last)) return;
  cut_evenly(network, stage, std::clamp(bands, 2, network.max_parts));
  balance(network, stage);
}

/// Around the fullest layer that no stage holds yet.
void add_stage(const Network& network, std::vector<Stage>& stages, int layers_before, int layers_after) {
  std::vector<std::int64_t> bytes;
  bytes.reserve(network.layers.size());
  for (const ImageOp& layer : network.layers) bytes.push_back(layer.bytes_during);
  for (const Stage& stage : stages) std::fill(&bytes[stage.first], &bytes[stage.last] + 1, 0);
  const auto fullest = static_cast<int>(std::ranges::max_element(bytes) - bytes.begin());
  cut_anew(network, stages.emplace_back(Stage{fullest - layers_before, fullest + layers_after}), 2);
  std::ranges::sort(stages);
}

}  // namespace

std::vector<Stage> vary(const Network& network, std::vector<Stage> stages, std::minstd_rand& random) {
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const Change change = stages.empty() ? Add : changes[below(std::size(changes))];
  if (change == Add) {
    const int layers_before = below(3);
    add_stage(network, stages, layers_before, below(4));
    return stages;
  }

  const auto stage = stages.begin() + below(stages.size());
  const int bands = static_cast<int>(stage->bands.size());
  const int step = below(2) == 0 ? -1 : 1;
  switch (change) {
    case Direction: stage->is_reversed = !stage->is_reversed; break;
    case Trimming: stage->trims_early = !stage->trims_early; break;
    case Rows: {
      std::int64_t& giver = stage->bands[below(bands)];
      const int rows = below((giver / 4) + 1) + (giver > 1 ? 1 : 0);
      giver -= rows;
      stage->bands[below(bands)] += rows;
      break;
    }
    case Bands: cut_anew(network, *stage, bands + step); break;
    case Columns:
      stage->columns = std::clamp(stage->columns + step, 1, network.max_parts);
      cut_anew(network, *stage, bands - (step * below(3)));
      break;
    case Start:
    case End:
      (change == Start ? stage->first : stage->last) += step * (1 + below(2));
      cut_anew(network, *stage, bands);
      break;
    case Merge:
      if (stage + 1 == stages.end()) break;
      stage->last = stage[1].last;
      cut_anew(network, *stage, bands + below(2));
      stages.erase(stage + 1);
      break;
    default: stages.erase(stage);
  }
  return stages;
}

}  // namespace tflpipe::memory
