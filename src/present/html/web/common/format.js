// For the quantities that a script works out, as when zooming; a document arrives worded. Unknown is a dash, never 0.

const UNKNOWN = '–';
const TIME_UNITS = { 'ns': 1, 'µs': 1e3, 'ms': 1e6, 's': 1e9, 'min': 6e10, 'h': 3.6e12 };
const BYTE_UNITS = { B: 1, kB: 1e3, MB: 1e6, GB: 1e9, TB: 1e12, PB: 1e15 };

function known(value) {
  return Number.isFinite(value);
}

function formatNumber(value) {
  if (!known(value)) return UNKNOWN;
  const size = Math.abs(value);
  if (size < 0.001) return size === 0 ? '0' : value.toPrecision(2);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : size >= 0.9995 ? 2 : 3);
}

function unitFor(value, units) {
  const names = Object.keys(units);
  return names.filter((name) => Math.abs(value) >= units[name] * 0.9995).pop() ?? names[0];
}

function formatIn(value, units) {
  if (!known(value)) return UNKNOWN;
  if (value === 0) return '0';
  const unit = unitFor(value, units);
  return `${units[unit] === 1 ? value.toFixed(0) : formatNumber(value / units[unit])} ${unit}`;
}

function formatDuration(nanoseconds) {
  return formatIn(nanoseconds, TIME_UNITS);
}

function formatBytes(bytes) {
  return formatIn(bytes, BYTE_UNITS);
}

function formatPercent(share) {
  if (!known(share)) return UNKNOWN;
  return share > 0 && share <= 0.005 ? '<1%' : `${(share * 100).toFixed(0)}%`;
}

function formatCount(count) {
  return known(count) ? count.toLocaleString('en-US', { maximumFractionDigits: 1 }) : UNKNOWN;
}

function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function formatTick(value) {
  if (Math.abs(value) >= 1e6) return `${formatTick(value / 1e6)}M`;
  return value.toLocaleString('en-US', { maximumSignificantDigits: 6 });
}

function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** a / b, or null if either is unknown or b is 0. */
function ratio(a, b) {
  return known(a) && known(b) && b !== 0 ? a / b : null;
}
