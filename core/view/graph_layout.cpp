#include "view/graph_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <sstream>

#include "tflpipe/error.h"
#include "view/graphviz.h"

namespace tflpipe::view {
namespace {

// Graphviz takes about a tenth of a second for a band within these limits, whatever its shape.
constexpr int largest_band = 200;
constexpr int most_rows_crossed_in_a_band = 4 * largest_band;
constexpr int most_edges_between_bands = 8;
// A box with more long edges than this is a source for the whole graph, such as an unrolled loop's input.
constexpr int most_long_edges_of_a_box = 4;
constexpr int longest_short_edge = 8;

constexpr int seconds_for_a_layout = 300;
constexpr double pixels_an_inch = 72;
constexpr double gap_between_bands = 12;

/// The edges into each box, and how many rows lie below it if each box is as late as it can be.
struct Topology {
  explicit Topology(const GraphLayout& graph)
      : sources(graph.boxes.size()), depths(sources.size()), heights(sources.size()) {
    for (const LaidEdge& edge : graph.edges) sources[edge.to].push_back(edge.from);
    for (std::size_t box = 0; box < sources.size(); ++box) {
      for (const int source : sources[box]) depths[box] = std::max(depths[box], depths[source] + 1);
      std::ranges::stable_sort(sources[box], std::greater{}, [&](int source) { return depths[source]; });
    }
    for (std::size_t box = sources.size(); box-- > 0;) {
      for (const int source : sources[box]) heights[source] = std::max(heights[source], heights[box] + 1);
    }
  }

  int span(const LaidEdge& edge) const { return heights[edge.from] - heights[edge.to]; }

  /// Deepest first.
  std::vector<std::vector<int>> sources;
  std::vector<int> depths;
  std::vector<int> heights;
};

/// Each box's place in an order that keeps a branch together, and a short branch just before what it leads to.
std::vector<int> places_in_reading_order(const Topology& topology) {
  std::vector<int> places(topology.sources.size(), -1);
  std::vector<std::size_t> visited(places.size());
  int count = 0;
  for (int end = 0; end < std::ssize(places); ++end) {
    if (topology.heights[end] > 0) continue;
    for (std::vector<int> path{end}; !path.empty();) {
      const int box = path.back();
      if (visited[box] == topology.sources[box].size()) {
        places[box] = count++;
        path.pop_back();
      } else if (const int source = topology.sources[box][visited[box]++]; places[source] < 0) {
        path.push_back(source);
      }
    }
  }
  return places;
}

/// Each box's band. A band ends where fewest edges pass.
std::vector<int> bands_of_boxes(const GraphLayout& graph, std::vector<int> places) {
  const int count = static_cast<int>(places.size());
  std::vector<int> passing(count + 1);
  for (const LaidEdge& edge : graph.edges) {
    ++passing[places[edge.from] + 1];
    --passing[places[edge.to] + 1];
  }
  std::partial_sum(passing.begin(), passing.end(), passing.begin());
  std::vector<int> band_at(count);
  for (int start = 0, band = 0; start < count; ++band) {
    int end = count;
    if (count - start > largest_band) {
      const auto first = passing.begin() + start;
      end = static_cast<int>(std::min_element(first + (largest_band / 2), first + largest_band) - passing.begin());
    }
    std::fill(band_at.begin() + start, band_at.begin() + end, band);
    start = end;
  }
  for (int& place : places) place = band_at[place];
  return places;
}

struct Band {
  std::vector<int> boxes;
  /// Edges that lie in it, that come from the band above, and that go to the band below.
  std::vector<int> inner;
  std::vector<int> arriving;
  std::vector<int> leaving;
  int rows_crossed = 0;
};

std::vector<Band> cut_into_bands(const GraphLayout& graph) {
  const Topology topology(graph);
  const std::vector<int> band_of = bands_of_boxes(graph, places_in_reading_order(topology));
  std::vector<Band> bands(band_of.empty() ? 0 : std::ranges::max(band_of) + 1);
  for (int box = 0; box < std::ssize(band_of); ++box) bands[band_of[box]].boxes.push_back(box);

  std::vector<int> long_edges(band_of.size());
  for (const LaidEdge& edge : graph.edges) long_edges[edge.from] += topology.span(edge) > longest_short_edge ? 1 : 0;
  std::vector<int> shortest_first(graph.edges.size());
  std::iota(shortest_first.begin(), shortest_first.end(), 0);
  std::ranges::stable_sort(shortest_first, {}, [&](int index) { return topology.span(graph.edges[index]); });
  for (const int index : shortest_first) {
    const LaidEdge& edge = graph.edges[index];
    const int rows = topology.span(edge);
    Band& band = bands[band_of[edge.from]];
    if (rows > longest_short_edge && long_edges[edge.from] > most_long_edges_of_a_box) continue;
    if (band.rows_crossed + rows > most_rows_crossed_in_a_band) continue;
    if (band_of[edge.to] == band_of[edge.from]) {
      band.inner.push_back(index);
    } else if (band_of[edge.to] == band_of[edge.from] + 1 && band.leaving.size() < most_edges_between_bands) {
      band.leaving.push_back(index);
      bands[band_of[edge.to]].arriving.push_back(index);
    } else {
      continue;
    }
    band.rows_crossed += rows;
  }
  return bands;
}

/// Nodes are named by a letter and an index: `b` for a box, `a` and `l` for where an edge arrives or leaves. An edge
/// carries its index as its colour, which is all that the plain output has room for.
std::string dot_of(const Band& band, const GraphLayout& graph) {
  std::string dot =
      "digraph{graph[ranksep=0.42,nodesep=0.3,nslimit=4,nslimit1=8,mclimit=0.5];edge[dir=none];"
      "node[shape=box,fixedsize=true,label=\"\",width=0.01,height=0.01];\n";
  for (const int index : band.boxes) {
    const LaidBox& box = graph.boxes[index];
    dot += fmt::format("b{}[width={:.3f},height={:.3f}];\n", index, box.width / pixels_an_inch,
                       box.height / pixels_an_inch);
  }
  const auto add_edge = [&](int index, char tail, int from, char head, int to) {
    dot += fmt::format("{}{}->{}{}[color={}];\n", tail, from, head, to, index);
  };
  for (const int index : band.inner) add_edge(index, 'b', graph.edges[index].from, 'b', graph.edges[index].to);
  for (const int index : band.arriving) {
    dot += fmt::format("{{rank=source;a{}}}", index);
    add_edge(index, 'a', index, 'b', graph.edges[index].to);
  }
  for (const int index : band.leaving) {
    dot += fmt::format("{{rank=sink;l{}}}", index);
    add_edge(index, 'b', graph.edges[index].from, 'l', index);
  }
  return dot + "}\n";
}

using Point = std::array<double, 2>;

/// One graph of Graphviz's plain output, in pixels from its top left corner.
struct BandDrawing {
  explicit BandDrawing(std::istream& plain) {
    std::string word;
    double scale = 0;
    plain >> word >> scale >> width >> height;
    width *= pixels_an_inch;
    height *= pixels_an_inch;
    const auto read_point = [&] {
      Point point{};
      plain >> point[0] >> point[1];
      return Point{pixels_an_inch * point[0], height - (pixels_an_inch * point[1])};
    };
    for (std::string rest; plain >> word && word != "stop"; std::getline(plain, rest)) {
      char letter = 0;
      int index = 0;
      plain >> letter >> index;
      if (word == "node") {
        const Point middle = read_point();
        if (letter == 'b') boxes.emplace_back(index, middle);
        if (letter == 'a') arrivals.push_back(middle[0]);
        if (letter == 'l') departures.push_back(middle[0]);
        continue;
      }
      int count = 0;
      plain >> word >> count;
      std::vector<Point> points;
      while (count-- > 0) points.push_back(read_point());
      plain >> word >> index;
      curves.emplace_back(index, std::move(points));
    }
    if (!plain) throw Error("Graphviz gave a layout that cannot be read");
  }

  double width = 0;
  double height = 0;
  std::vector<std::pair<int, Point>> boxes;
  std::vector<std::pair<int, std::vector<Point>>> curves;
  std::vector<double> arrivals;
  std::vector<double> departures;
};

double mean_of(const std::vector<double>& places, double otherwise) {
  return places.empty() ? otherwise : std::reduce(places.begin(), places.end()) / static_cast<double>(places.size());
}

/// Puts each band below the last, with the edges between them as upright as they can be.
void stack_bands(std::istream& plain, std::size_t count, GraphLayout& graph) {
  Point corner{};
  double joint = 0;
  for (std::size_t band = 0; band < count; ++band) {
    const BandDrawing drawing(plain);
    corner[0] = joint - mean_of(drawing.arrivals, drawing.width / 2);
    for (const auto& [index, middle] : drawing.boxes) {
      graph.boxes[index].x = corner[0] + middle[0];
      graph.boxes[index].y = corner[1] + middle[1];
    }
    for (const auto& [index, points] : drawing.curves) {
      std::string& path = graph.edges[index].path;
      for (std::size_t i = 0; i < points.size(); ++i) {
        const char first = path.empty() ? 'M' : 'L';
        path += fmt::format("{}{:.0f} {:.0f}",
                            i > 1    ? ' '
                            : i == 1 ? 'C'
                                     : first,
                            corner[0] + points[i][0], corner[1] + points[i][1]);
      }
    }
    joint = corner[0] + mean_of(drawing.departures, drawing.width / 2);
    corner[1] += drawing.height + (drawing.departures.empty() ? 4 : 1) * gap_between_bands;
  }
}

}  // namespace

void lay_out(std::vector<GraphLayout>& graphs) {
  std::string dot;
  std::vector<std::size_t> band_counts;
  for (const GraphLayout& graph : graphs) {
    const std::vector<Band> bands = cut_into_bands(graph);
    for (const Band& band : bands) dot += dot_of(band, graph);
    band_counts.push_back(bands.size());
  }
  std::istringstream plain(run_graphviz(dot, "plain", seconds_for_a_layout));
  for (std::size_t index = 0; index < graphs.size(); ++index) stack_bands(plain, band_counts[index], graphs[index]);
}

}  // namespace tflpipe::view
