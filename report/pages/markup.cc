#include "report/pages/markup.h"

#include <fmt/core.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace tircheck::report {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --line: light-dark(#d8dce2, #3a4048); --soft: light-dark(#f4f6f8, #1d2126);
  --dim: light-dark(#5c6570, #9aa4b0); --good: light-dark(#17743a, #5fd187); --bad: light-dark(#c21f2c, #ff7b84);
  --open: light-dark(#8a5d00, #e8b84a); --gone: light-dark(#fff3dc, #3a2f17); --come: light-dark(#e3f0ff, #172c44);
  --guilty: light-dark(#ffd5d8, #5c1f25); }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: 1.5rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; margin-top: 2rem; overflow-wrap: anywhere; }
pre, .diff { font: 13px/1.4 ui-monospace, monospace; }
pre { background: var(--soft); padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere; }
section { border-top: 1px solid var(--line); }
table { border-collapse: collapse; width: 100%; }
th { text-align: left; color: var(--dim); font-weight: 600; }
th, td { padding: .2rem .6rem; vertical-align: top; }
.pairs > tbody > tr:not(.more) { border-top: 1px solid var(--line); }
.pairs > tbody > tr > :is(:nth-child(3), :nth-child(7)) { overflow-wrap: anywhere; min-width: 11rem; }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.proved, .tested { color: var(--good); }
.refuted, .unreadable, .failed { color: var(--bad); font-weight: 600; }
.unknown, .invalid { color: var(--open); }
summary { cursor: pointer; color: var(--dim); }
.diff { table-layout: fixed; border: 1px solid var(--line); margin: .7rem 0; }
.diff td { padding: 0 .4rem; white-space: pre-wrap; overflow-wrap: anywhere; }
.diff col:nth-child(odd) { width: 3.4rem; }
.diff .number, .gap, figcaption { color: var(--dim); }
.gap { text-align: center; background: var(--soft); }
.gone { background: var(--gone); }
.come { background: var(--come); }
.guilty { background: var(--guilty); font-weight: 700; box-shadow: inset 3px 0 var(--bad); }
figure { margin: 1rem 0; overflow-x: auto; }
svg { display: block; max-width: 100%; height: auto; }
svg rect { fill: var(--line); }
svg .x, svg .b { fill: #d62d3a; }
svg .a { fill: #1f6fd0; }
svg .padding { fill: none; stroke: var(--dim); stroke-dasharray: 2 2; }
svg text { font: 11px ui-monospace, monospace; text-anchor: middle; fill: #fff; }
svg .element + text { fill: #111; }
svg .label { fill: var(--dim); text-anchor: end; }
svg .label.top { text-anchor: middle; }
)";

}  // namespace

std::string Escape(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  while (!text.empty()) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(stream, &code);
    const size_t length = is_valid ? stream.Tell() : 1;
    if (!is_valid || (code < ' ' && code != '\n' && code != '\t') || code == 0xfffe || code == 0xffff) {
      escaped += '?';
    } else if (code == '&' || code == '<' || code == '>' || code == '"' || code == '\'') {
      escaped += fmt::format("&#{};", code);
    } else {
      escaped += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return escaped;
}

std::string HtmlPage(std::string_view title, std::string_view body) {
  return fmt::format(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<meta name=viewport content=\"width=device-width\">\n<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n"
      "{2}</html>\n",
      Escape(title), kStyle, body);
}

}  // namespace tircheck::report
