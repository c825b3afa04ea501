#include <iomanip>

#include "core/pipeline/quantize_report.h"

namespace oned {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1d2430; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere } h2 { font-size: 1.15em; margin: 1.8em 0 .4em }
p { color: #556070; margin: .3em 0 .8em }
table { border-collapse: collapse } table.wide { width: 100% }
th, td { padding: 3px 10px; border-bottom: 1px solid #e2e6ec; text-align: right; white-space: nowrap }
th { color: #556070; position: sticky; top: 0; background: #fff }
.text { text-align: left } td.name { text-align: left; max-width: 20em; overflow: hidden; text-overflow: ellipsis }
tr:target { background: #fff4d6 } a { color: #1f5fbf } svg { display: block } svg text { font-size: 11px; fill: #556070 }
.kept { fill: #6f9be0 } .cut { fill: #d9472b } .alone { fill: #e8923a } .grid { stroke: #e2e6ec }
.sum { fill: none; stroke: #1f5fbf; stroke-width: 2 })";

std::string figure(double value) { return concat(std::setprecision(3), value); }
std::string percent(double share) { return share == 0 ? "0" : figure(100 * share) + "%"; }

std::string clipped_text(const LayerAnalysis& layer) {
  if (!layer.limits) return "";
  return 0 < layer.clipped && layer.clipped < 1e-5 ? "&lt; 0.001%" : percent(layer.clipped);
}

std::string row_of(std::string_view name, std::initializer_list<std::string> cells) {
  return concat("<tr><td class=name>", name, "<td>", join(cells, "<td>"), "\n");
}

std::string summary(const QuantizeReport& report) {
  const auto [bytes_before, bytes_after] = report.bytes;
  const auto [ms_before, ms_after] = report.latency_ms;
  std::string html = "<table><tr><th><th>Float<th>Quantized<th>Share\n";
  html += row_of("Size, bytes", {concat(bytes_before), concat(bytes_after),
                                 percent(static_cast<double>(bytes_after) / bytes_before)});
  html += row_of("Median latency on one thread, ms",
                 {figure(ms_before), figure(ms_after), percent(ms_after / ms_before)});
  html +=
      concat("</table><h2>Outputs</h2><p>Against the float model, as means over ", report.samples,
             " samples.</p><table><tr><th class=text>Output<th>Cosine<th>Absolute error",
             "<th>Same largest element\n");
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    const std::vector<Deviation>& samples = report.deviations[i];
    html += row_of(html_text(report.outputs[i]->name),
                   {with_decimals(mean_of(samples, &Deviation::cosine), 6),
                    figure(mean_of(samples, &Deviation::mae)),
                    percent(mean_of(samples, &Deviation::top1_match))});
  }
  return html + "</table>";
}

std::string error_chart(std::span<const LayerAnalysis> layers) {
  constexpr double kLeft = 50, kWidth = 1040, kTop = 10, kHeight = 200;
  double least = 0.01;
  for (const LayerAnalysis& layer : layers) {
    if (const double alone = layer.alone.value_or(0); alone > 0) least = std::min(least, alone);
  }
  const int decades = std::min(static_cast<int>(std::ceil(-std::log10(least / 2))), 6);
  const auto y_of = [&](double error) {
    return kTop + kHeight * std::clamp(-std::log10(error) / decades, 0.0, 1.0);
  };
  std::string svg = "<svg viewBox='0 0 1100 222' role=img aria-label='Error by layer'>";
  for (int decade = 0; decade <= decades; ++decade) {
    const double level = std::pow(10, -decade), y = y_of(level);
    svg += concat("<line class=grid x1=", kLeft, " x2=", kLeft + kWidth, " y1=", y, " y2=", y,
                  " /><text text-anchor=end x=", kLeft - 5, " y=", y + 4, ">", percent(level),
                  "</text>");
  }
  const double step = kWidth / static_cast<double>(layers.size());
  std::string points;
  for (size_t i = 0; i < layers.size(); ++i) {
    const double x = kLeft + step * static_cast<double>(i), y = y_of(layers[i].alone.value_or(0));
    svg += concat("<a href='#layer", i, "'><rect class=alone x=", x + step * 0.15,
                  " width=", step * 0.7, " y=", y, " height=", kTop + kHeight - y, "><title>",
                  html_text(layers[i].node->name()), "</title></rect></a>");
    points += concat(x + step / 2, ",", y_of(layers[i].accumulated), " ");
  }
  return concat(svg, "<polyline class=sum points='", points, "' /></svg>");
}

/// On a logarithmic scale, so that the rare values in the tails show.
std::string histogram_chart(const LayerAnalysis& layer) {
  constexpr int kHeight = 26, kBar = 3;
  const std::vector<int64_t>& counts = layer.histogram.counts();
  const auto [min, max] = layer.histogram.range();
  const double tallest = std::log1p(std::max<int64_t>(std::ranges::max(counts), 1));
  std::string kept, cut;
  for (size_t bin = 0; bin < counts.size(); ++bin) {
    if (counts[bin] == 0) continue;
    const double middle = std::lerp(double{min}, double{max}, (bin + 0.5) / counts.size());
    const bool is_cut = layer.limits && (middle < layer.limits->min || middle > layer.limits->max);
    const auto height = static_cast<int>(std::ceil(kHeight * std::log1p(counts[bin]) / tallest));
    (is_cut ? cut : kept) +=
        concat("M", bin * kBar, " ", kHeight, "v-", height, "h", kBar, "v", height, "z");
  }
  return concat("<svg width=", counts.size() * kBar, " height=", kHeight, "><path class=kept d='",
                kept, "' /><path class=cut d='", cut, "' /></svg>");
}

std::string layer_table(const QuantizeReport& report, std::span<const size_t> places,
                        bool are_targets) {
  std::string html =
      "<table class=wide><tr><th class=text>Layer<th class=text>Type<th class=text>Scheme<th>Alone"
      "<th>Accumulated<th>Clipped<th>Min<th class=text>Values<th class=text>Max\n";
  for (const size_t place : places) {
    const LayerAnalysis& layer = report.layers[place];
    const std::string name = html_text(layer.node->name());
    const std::string cell = concat("<td class=name title='", name, "'>");
    html += are_targets ? concat("<tr id=layer", place, ">", cell, name)
                        : concat("<tr>", cell, "<a href='#layer", place, "'>", name, "</a>");
    html += concat("<td class=text>", html_text(layer.node->op.name()), "<td class=text>",
                   layer.precision.scheme->name, "<td>", layer.alone ? percent(*layer.alone) : "",
                   "<td>", percent(layer.accumulated), "<td>", clipped_text(layer), "<td>",
                   figure(layer.histogram.range().min), "<td>", histogram_chart(layer),
                   "<td class=text>", figure(layer.histogram.range().max), "\n");
  }
  return html + "</table>";
}

}  // namespace

std::string report_html(const QuantizeReport& report) {
  std::vector<size_t> all(report.layers.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = i;
  const std::string title = "Quantization of " + html_text(report.model);
  return concat(
      "<!doctype html>\n<html lang=en><meta charset=utf-8><title>", title, "</title><style>",
      kStyle, "</style>\n<h1>", title, "</h1>", summary(report),
      "<h2>Error by layer</h2><p>The size of the error over that of the float values. Bars: alone, "
      "when the layer is given the float model's inputs. Line: accumulated, in the whole quantized "
      "model.</p>",
      error_chart(report.layers),
      "<h2>Worst layers</h2><p>They add the most error by themselves, so they gain most from more "
      "bits in a quant_config.</p>",
      layer_table(report, report.worst_layers(), /*are_targets=*/false),
      "<h2>All layers</h2><p>The histograms count the float values other than zero, on a "
      "logarithmic "
      "scale. Red ones lie beyond what the integers reach, and are clipped.</p>",
      layer_table(report, all, /*are_targets=*/true), "\n</html>\n");
}

}  // namespace oned
