// An exporter: it reads the final graph and adds a file, which appears beside the model if the run succeeds.

#include <tflpipe/plugin.h>

#include <iomanip>
#include <sstream>

using namespace tflpipe;

namespace {

void export_layer_table(PassContext& context) {
  const auto cell = [](const std::string& text) { return std::quoted(text, '"', '"'); };
  std::ostringstream table;
  table << "name,type,shape,macs\n";
  for (const Op op : context.model().main().ops()) {
    if (!op.output()) continue;
    table << cell(op.output().name()) << ',' << cell(op.kind()) << ',' << cell(to_string(op.output().shape())) << ','
          << macs(op) << '\n';
  }
  context.add_product(".layers.csv", Bytes::copy_of(table.str()));
}

}  // namespace

TFLPIPE_PLUGIN(registry) {
  registry.add({.name = "export-layer-table",
                .summary = "Writes <stem>.layers.csv, with a row for each operator",
                .run = export_layer_table});
}
