// The page of `gpuwhy report`, from the data that html/report_page.cpp writes. It shows one GPU at a time.

function loadReport() {
  const report = pageData();
  report.lines = displayLines(report.lines);
  for (const gpu of report.gpus) {
    gpu.perStep = (amount) => ratio(amount, Math.max(gpu.steps, 1));
    for (const kernel of gpu.kernels) {
      const most = largest(kernel.ledger);
      kernel.line = report.lines.find((line) => most > 0 && kernel.ledger[line.index] === most);
    }
  }
  return report;
}

function kernelCards(report, gpu) {
  const roofline = rooflineCard(report, gpu);
  return [
    roofline,
    roofline && detailCard(report, gpu, 4),
    kernelsCard(report, gpu),
    !roofline && detailCard(report, gpu, 12),
  ];
}

function drawBlocks(report, gpu, section) {
  const draw = {
    paragraph: (text) => el('p', {}, text),
    note,
    figures: figuresBlock,
    facts: factsBlock,
    table: (content) => tableBlock(report, gpu, content, (other) => showOther(report, other, section.id)),
    ledger: (bars) => ledgerBlock(report, gpu, bars),
    ranked: (items) => el('ol', {}, items.map((each, i) => rankedItem(each, i, section.id, report))),
  };
  return section.blocks.flatMap(Object.entries).map(([kind, content]) => draw[kind](content));
}

/** Puts another GPU on the page, and keeps the element that was used in its place and in focus. */
function showOther(report, gpu, id) {
  const top = document.getElementById(id).getBoundingClientRect().top;
  showReport(report, gpu);
  scrollBy(0, document.getElementById(id).getBoundingClientRect().top - top);
  /** @type {?HTMLElement} */ (document.querySelector(`#${id} :is(.marked button, select)`))?.focus({
    preventScroll: true,
  });
}

/** A GPU known only from a log has no headline of its own. */
function hero(report, gpu, figures) {
  const { subject, verdict } = gpu?.verdict ? gpu : report;
  const option = (each) => el('option', { selected: each === gpu ? '' : null }, each.label);
  const onchange = (event) => showOther(report, report.gpus[event.target.selectedIndex], 'hero');
  return el(
    'section',
    { class: 'hero', id: 'hero' },
    report.gpus.length > 1 && el('select', { 'aria-label': 'GPU shown', onchange }, report.gpus.map(option)),
    el('p', { class: 'muted' }, subject),
    el('h1', {}, capitalized(verdict)),
    el('div', { class: 'figures' }, figures),
  );
}

/** The page has the room to set the plan beside the ledger, and draws the kernels itself. */
function showReport(report, gpu) {
  const sections = report.order.flatMap(({ id, of_one_gpu }) =>
    (of_one_gpu && report.gpus.length > 1 ? gpu : report).sections?.filter((section) => section.id === id) ?? []
  );
  const take = (test) => sections.filter(test).map((section) => sections.splice(sections.indexOf(section), 1)[0]);
  const named = (id) => take((section) => section.id === id);
  const blocks = (section) => drawBlocks(report, gpu, section);
  const cardOf = (section, span = 12) => {
    const { id, title, aside } = section;
    const tools = el('small', { class: 'muted' }, aside);
    return card({ id, title, nav: capitalized(id), span, tools }, blocks(section));
  };
  spotlight.dropListeners();
  showPage(() => [
    hero(report, gpu, take((section) => !section.title && section.blocks[0].figures).map(blocks)),
    named('health').map((section) => cardOf(section)),
    named('plan').map((section) => cardOf(section, gpu?.ledger ? 7 : 12)),
    named('ledger').map((section) => cardOf(section, 5)),
    named('findings').map((section) => cardOf(section)),
    named('errors').map((section) => cardOf(section)),
    warningsCard(report.warnings),
    named('phases').map((section) => cardOf(section)),
    gpu?.phases?.cards.map(chartCard),
    report.heat && heatMapCard(report, gpu, (other) => showOther(report, other, 'heat')),
    named('where').map((section) => cardOf(section)),
    gpu?.stacks && flameCard(gpu),
    take((section) => section.title && section.id !== 'kernels').map((section) => cardOf(section)),
    gpu?.timeline && timelineCard(report, gpu),
    named('kernels').length > 0 && gpu.kernels.length > 0 && kernelCards(report, gpu),
    gpu?.cards.map(chartCard),
    sections.map((section) => el('div', { id: section.id }, blocks(section))),
  ]);
}

{
  const report = loadReport();
  showReport(report, report.gpus[report.first_gpu]);
}
