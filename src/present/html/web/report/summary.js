// The blocks that follow or change what is highlighted: the ledger, the plan, findings and tables of GPUs.

function ledgerRow(gpu, line, { share, time }) {
  const length = gpu.ledger[line.index] / largest(gpu.ledger);
  const kernels = gpu.kernels.filter((kernel) => kernel.line === line);
  const pick = () => spotlight.toggle(line, line.label, kernels.map((kernel) => kernel.name), [line.index]);
  const name = button({ class: 'plain' }, swatch(line), line.label);
  const row = el(
    'tr',
    { class: 'clickable', onclick: pick, title: line.help },
    el('td', { class: 'left' }, name),
    el('td', { class: 'fill' }, meter(length, linePaint(line)), length > 0.1 && el('small', {}, line.help)),
    el('td', {}, el('b', {}, share)),
    el('td', { class: 'muted' }, time),
  );
  spotlight.follow(() => {
    name.setAttribute('aria-pressed', spotlight.isOn(line));
    row.classList.toggle('marked', spotlight.covers(null, line));
  });
  return row;
}

function ledgerBlock(report, gpu, bars) {
  const lines = bars.map((bar) => report.lines.find((line) => line.name === bar.line));
  const rows = bars.map((bar, i) => ledgerRow(gpu, lines[i], bar));
  return [
    ledgerStack(lines, gpu.ledger, { tall: true }),
    el('div', { class: 'scroll ledger' }, el('table', {}, el('tbody', {}, rows))),
  ];
}

function rankedItem(finding, place, kind, report) {
  const { kernels, lines } = report.highlights[kind][place];
  const pick = () =>
    spotlight.toggle(finding, `${kind === 'plan' ? 'change' : 'finding'} ${place + 1}`, kernels, lines);
  const summary = button({ class: 'plain summary' }, finding.title);
  const item = el(
    'li',
    { class: 'finding', onclick: () => getSelection().isCollapsed && pick() },
    el('span', { class: 'place' }, place + 1),
    el(
      'div',
      {},
      summary,
      el('p', { class: 'fix' }, finding.detail),
      el('p', { class: 'muted' }, el('code', {}, finding.about)),
      finding.caveat && el('p', { class: 'muted caveat' }, finding.caveat),
    ),
    el('b', { class: `saving ${finding.saving ? 'good' : 'bad'}` }, finding.saving || 'Risk'),
  );
  spotlight.follow(() => {
    summary.setAttribute('aria-pressed', spotlight.isOn(finding));
    item.classList.toggle('marked', spotlight.isOn(finding));
  });
  return item;
}

/** A row that stands for a GPU puts that GPU on the page, and shows its ledger on a scale that the rows share. */
function tableBlock(report, shown, content, show) {
  const columns = columnsOf(content);
  const gpuOf = (row) => report.gpus[row.gpu];
  const gpus = content.rows.map(gpuOf).filter(Boolean);
  if (gpus.length < 2) return new DataTable(columns, content.rows).node;
  columns[0].show = (row) =>
    gpuOf(row) ? button({ class: 'plain', 'aria-pressed': gpuOf(row) === shown }, row.cells[0]) : row.cells[0];
  const whole = largest(gpus.map((gpu) => gpu.perStep(sum(gpu.ledger ?? []))));
  const stack = (row) => ledgerStack(report.lines, gpuOf(row).ledger.map(gpuOf(row).perStep), { whole });
  if (whole > 0) columns.splice(1, 0, { title: 'ledger', style: 'fill', show: stack });
  const onPick = (row) => gpuOf(row) && show(gpuOf(row));
  const table = new DataTable(columns, content.rows, { pageSize: 16, sortable: true, onPick });
  table.mark((row) => gpuOf(row) === shown);
  const lines = report.lines.filter((line) => gpus.some((gpu) => gpu.ledger?.[line.index] > 0));
  return [table.node, lineLegend(lines), note('Pick a GPU to show it on this page.')];
}
