// Building the page. Strings become text nodes and never markup, which is what keeps an input's text harmless.

function pageData() {
  return JSON.parse(document.getElementById('data').textContent);
}

/** Attributes named onNAME are listeners. Children may be nested in arrays; null and false are left out. */
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) {
      node.addEventListener(name.slice(2), value);
    } else if (value !== null && value !== undefined) {
      node.setAttribute(name, value);
    }
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false && child !== '') node.append(child);
  }
  return node;
}

function el(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function button(attributes, ...children) {
  return el('button', { type: 'button', ...attributes }, children);
}

function note(...children) {
  return el('p', { class: 'note' }, children);
}

/** `span` is in twelfths of the page. A card with `nav` gets a link of that name in the header. */
function card({ title, id = null, nav = null, span = 12, tools = [] }, ...children) {
  const head = el('div', { class: 'card-head' }, el('h2', {}, title), tools);
  return el('section', { id, 'class': 'card', 'data-nav': nav, 'style': `--span:${span}` }, head, children);
}

function warningsCard(warnings) {
  const items = warnings.map((warning) => el('li', {}, warning));
  return items.length > 0 &&
    card({ title: 'Warnings', id: 'warnings', nav: 'Warnings' }, el('ul', { class: 'notes' }, items));
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

function smallest(values) {
  return values.reduce((least, value) => Math.min(least, value), Infinity);
}
