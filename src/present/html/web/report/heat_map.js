// Ranks across and steps down, so that a slow rank is a column and a slow step a row. See html/page_heat_map.cpp.

/** @type {Object<string, (cell: {length: number, compute: number, exposed: number}) => number>} */
const HEAT_MEASURES = {
  'Outside collectives': (cell) => cell.length - cell.exposed,
  'Kernels': (cell) => cell.compute,
  'Exposed collectives': (cell) => cell.exposed,
  'Whole step': (cell) => cell.length,
};
const HEAT_LEAST_COLUMN = 4; // pixels; ranks share a column beyond that
const HEAT_LEAST_RANGE = 0.1; // of the usual step, so that noise does not look like a fault
const HEAT_FEW_RANKS = 16; // up to here, each column is wide enough to pick
let heatMeasure = Object.keys(HEAT_MEASURES)[0];

/** For each GPU, its cell in each row; null where it has no step. */
function heatColumns(report) {
  const { gpus, steps, fold, unit_ns, cells } = report.heat;
  const rows = Math.ceil(steps / fold);
  return gpus.map((index, column) => ({
    gpu: report.gpus[index],
    cells: Array.from({ length: rows }, (_, row) => {
      const at = 3 * (column * rows + row);
      const [length, compute, exposed] = cells.slice(at, at + 3).map((units) => units * unit_ns);
      return length < 0 ? null : { length, compute, exposed };
    }),
  }));
}

function heatMedian(values) {
  return values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];
}

class HeatMap {
  constructor(report, shown, show) {
    this.heat = report.heat;
    this.columns = heatColumns(report);
    this.rows = this.columns[0].cells.length;
    this.shown = shown;
    this.show = show;
    this.share = 1; // ranks in one drawn column
    this.rowHeight = clamp(Math.floor(320 / this.rows), 3, 24);
    this.canvas = /** @type {HTMLCanvasElement} */ (el('canvas', {
      'role': 'img',
      'aria-label': 'Heat map of ranks by step',
      'style': `height:${this.rows * this.rowHeight + 8}px`,
      'onpointermove': (event) => this.hover(event),
      'onpointerleave': hideTooltip,
      'onclick': (event) => show(this.under(event).column.gpu),
    }));
    this.axis = el('div', { class: 'heat-axis muted' });
    this.key = el('div', { class: 'heat-key' });
  }

  value(column, row) {
    return column.cells[row] ? HEAT_MEASURES[heatMeasure](column.cells[row]) : -Infinity;
  }

  /** Of the ranks that share a drawn column, the one with the most in this row. */
  hottest(place, row) {
    const columns = this.columns.slice(place * this.share, (place + 1) * this.share);
    return columns.reduce((most, each) => this.value(each, row) > this.value(most, row) ? each : most);
  }

  places() {
    return Math.ceil(this.columns.length / this.share);
  }

  under(event) {
    const box = this.canvas.getBoundingClientRect();
    const place = clamp(Math.floor((event.clientX - box.left) / box.width * this.places()), 0, this.places() - 1);
    const row = clamp(Math.floor((event.clientY - box.top) / this.rowHeight), 0, this.rows - 1);
    return { column: this.hottest(place, row), row };
  }

  hover(event) {
    const { column, row } = this.under(event);
    const { fold, steps } = this.heat;
    const when = fold > 1 ? `mean of steps ${row * fold + 1}–${Math.min((row + 1) * fold, steps)}` : `step ${row + 1}`;
    const cell = column.cells[row];
    showTooltip(event.clientX, event.clientY, [
      el('b', {}, `${column.gpu.label}, ${when}`),
      ...Object.entries(HEAT_MEASURES).map(([name, of]) => `${name}: ${formatDuration(cell && of(cell))}`),
    ]);
  }

  paint() {
    const cells = this.columns.flatMap((column) => column.cells).filter(Boolean);
    const values = cells.map(HEAT_MEASURES[heatMeasure]);
    const low = smallest(values);
    const high = Math.max(largest(values), low + HEAT_LEAST_RANGE * heatMedian(cells.map((cell) => cell.length)), 1);
    const { width, height } = this.canvas.getBoundingClientRect();
    this.share = Math.ceil(this.columns.length / Math.max(Math.floor(width / HEAT_LEAST_COLUMN), 1));
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const context = this.canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    const edge = (place) => Math.round(place * width / this.places());
    const gap = edge(1) > 12 && this.rowHeight > 6 ? 1 : 0;
    context.fillStyle = themeColour('red');
    for (let place = 0; place < this.places(); place++) {
      for (let row = 0; row < this.rows; row++) {
        const value = this.value(this.hottest(place, row), row);
        if (!known(value)) continue;
        context.globalAlpha = 0.08 + 0.92 * (value - low) / (high - low);
        context.fillRect(edge(place), row * this.rowHeight, edge(place + 1) - edge(place) - gap, this.rowHeight - gap);
      }
    }
    const own = Math.floor(this.columns.findIndex((column) => column.gpu === this.shown) / this.share);
    context.globalAlpha = 1;
    context.fillStyle = themeColour('accent');
    if (own >= 0) context.fillRect(edge(own), height - 5, edge(own + 1) - edge(own) - gap, 5);
    this.label(low, high, width);
  }

  label(low, high, width) {
    const count = this.columns.length;
    const every = 2 ** Math.max(Math.ceil(Math.log2(count * 90 / Math.max(width, 1))), 0);
    const ticks = this.columns.filter((_, i) => i % every === 0);
    const style = `width:${100 * every / (this.places() * this.share)}%`;
    fill(this.axis, ticks.map((column) => el('span', { style }, column.gpu.label)));
    const mean = (column) => {
      const values = column.cells.filter(Boolean).map(HEAT_MEASURES[heatMeasure]);
      return sum(values) / values.length;
    };
    const ranked = this.columns.map((column) => ({ gpu: column.gpu, mean: mean(column) })).sort((a, b) =>
      b.mean - a.mean
    );
    const pick = ({ gpu, mean }) => button({ onclick: () => this.show(gpu) }, `${gpu.label}: ${formatDuration(mean)}`);
    fill(
      this.key,
      el('span', {}, formatDuration(low), el('i'), formatDuration(high)),
      el('span', { class: 'muted' }, `Median rank: ${formatDuration(heatMedian(ranked.map((each) => each.mean)))}`),
      count > HEAT_FEW_RANKS && [el('span', { class: 'muted' }, 'Most:'), ranked.slice(0, 4).map(pick)],
    );
  }
}

function heatMapCard(report, gpu, show) {
  const map = new HeatMap(report, gpu, show);
  const option = (name) => el('option', { selected: name === heatMeasure ? '' : null }, name);
  const onchange = (event) => {
    heatMeasure = event.target.value;
    map.paint();
  };
  onLayout(() => map.paint());
  const tools = el('select', { 'aria-label': 'Time shown', onchange }, Object.keys(HEAT_MEASURES).map(option));
  return card(
    { id: 'heat', title: 'Ranks by step', nav: 'Heat map', tools },
    map.canvas,
    map.axis,
    map.key,
    note(
      `${
        plural(report.heat.steps, 'step')
      }, from the top down. The ranks that spend longest outside collectives hold ` +
        'the others up. Where ranks share a column, it shows the largest. Pick one to show it on this page.',
    ),
  );
}
