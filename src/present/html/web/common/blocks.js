// The blocks of a document that look the same on every page, from the data that writers/page.cpp writes.

function columnsOf({ columns, rows }) {
  const styleOf = (i) => rows.some((row) => row.cells[i].length > 40) ? 'prose' : 'left';
  return columns.map(({ title, left }, i) => ({
    title,
    style: left ? styleOf(i) : undefined,
    show: (row) => row.cells[i],
    value: rows.some((row) => known(row.values[i])) ? (row) => row.values[i] : undefined,
  }));
}

function figuresBlock(rows) {
  const figure = ([label, value, unit]) =>
    el('div', {}, el('dt', {}, label), el('dd', {}, value, unit && el('small', {}, ' ', unit)));
  return el('dl', { class: 'figures' }, rows.map(figure));
}

function factsBlock(facts) {
  const cell = (lines) => el('td', { class: 'prose' }, lines.map((line) => el('p', {}, line)));
  const row = ({ label, lines }) => el('tr', {}, el('td', { class: 'label muted' }, label), cell(lines));
  return el('table', {}, el('tbody', {}, facts.map(row)));
}
