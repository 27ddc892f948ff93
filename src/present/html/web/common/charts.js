// The cards that html/chart_page.hpp describes.

function barChart({ bars, referenceLabel }) {
  const longest = largest(bars.flatMap((bar) => [bar.value, bar.reference].filter(known)));
  const row = (bar) =>
    el(
      'tr',
      {},
      el('td', { class: 'left' }, bar.label),
      el('td', { class: 'fill' }, meter(ratio(bar.value, longest), undefined, ratio(bar.reference, longest))),
      el('td', {}, bar.text),
    );
  const table = el('div', { class: 'scroll' }, el('table', {}, el('tbody', {}, bars.map(row))));
  return [table, referenceLabel && note(`The tick marks ${referenceLabel}.`)];
}

function chartCard(chart) {
  const series = chart.series.map((each) => ({ ...each, points: each.points.map(([x, y, note]) => ({ x, y, note })) }));
  return card(
    { title: chart.title, span: chart.wide ? 12 : 6 },
    chart.bars.length > 0 && barChart(chart),
    lineChart(chart.title, chart.x, chart.y, series, 280),
    chart.table && new DataTable(columnsOf(chart.table), chart.table.rows).node,
    chart.note && note(chart.note),
  );
}
