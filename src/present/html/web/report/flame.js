// The flame graph: GPU and idle time by call stack, from the outermost frame down. html/page_stacks.cpp writes its data.

const FLAME_ROW = 20;
const FLAME_NARROWEST = 0.002; // of the width; what is narrower shows once its caller is zoomed into
// From each share of the peak up to the next.
const FLAME_BANDS = [[0, 'under 5%'], [0.05, '5–20%'], [0.2, '20–50%'], [0.5, 'over 50%']];

function flameTree(stacks) {
  const root = { kind: 'all', name: 'all', time: 0, idle: 0, children: [], depth: 0 };
  const nodes = [];
  for (const each of stacks) {
    const caller = nodes[each.parent] ?? root;
    const node = { ...each, caller, children: [], depth: caller.depth + 1 };
    caller.children.push(node);
    nodes.push(node);
  }
  root.time = sum(root.children.map((node) => node.time));
  root.idle = sum(root.children.map((node) => node.idle));
  return root;
}

function flameLabel({ kind, name, place, pass }) {
  if (kind === 'idle') return 'idle';
  return [place, name, pass === 'backward' && '(backward)'].filter(Boolean).join(' ');
}

/** A frame in which the GPU mostly waited is drawn as idle, whatever its kernels did. */
function flameTone(node) {
  if (node.idle > node.time) return 'idle';
  return known(node.peak) ? `band${FLAME_BANDS.slice(1).filter(([least]) => node.peak >= least).length}` : 'unknown';
}

function flameFacts(gpu, node, root) {
  const per = gpu.steps > 0 ? ' a step' : '';
  const part = (ns) => `${formatDuration(gpu.perStep(ns))}${per}, ${formatPercent(ns / (root.time + root.idle))}`;
  return [
    el('b', {}, flameLabel(node)),
    node.time > 0 && `kernels ${part(node.time)}`,
    node.idle > 0 && `idle ${part(node.idle)}`,
    known(node.peak) && `math at ${formatPercent(node.peak)} of peak`,
    known(node.gbps) && `${formatCount(node.gbps)} GB/s`,
  ];
}

/** The boxes of `focus`, of its callers at full width, and of all under it that are wide enough. */
function flameBoxes(focus) {
  const total = (node) => node.time + node.idle;
  const boxes = [];
  for (let node = focus.caller; node; node = node.caller) boxes.unshift({ node, left: 0, width: 1 });
  const add = (node, left) => {
    const width = total(node) / total(focus);
    if (!(width >= FLAME_NARROWEST)) return;
    boxes.push({ node, left, width });
    for (const child of node.children) {
      add(child, left);
      left += total(child) / total(focus);
    }
  };
  add(focus, 0);
  return boxes;
}

function flameCard(gpu) {
  const root = flameTree(gpu.stacks);
  const graph = el('div', { class: 'flame' });
  const zoom = (focus, byUser = true) => {
    const boxes = flameBoxes(focus);
    const draw = ({ node, left, width }) =>
      button({
        'class': `${flameTone(node)} ${node.kind}`,
        'style': `left:${100 * left}%;width:${100 * width}%;top:${FLAME_ROW * node.depth}px`,
        'aria-pressed': node === focus,
        'onclick': () => zoom(node),
        ...withTooltip(() => flameFacts(gpu, node, root)),
      }, flameLabel(node));
    fill(graph, boxes.map(draw));
    graph.style.height = `${FLAME_ROW * (1 + largest(boxes.map((box) => box.node.depth)))}px`;
    if (byUser) /** @type {HTMLElement} */ (graph.querySelector('[aria-pressed=true]')).focus({ preventScroll: true });
  };
  zoom(root, false);
  const key = (tone, text) => el('span', {}, el('i', { class: tone }), text);
  const legend = el(
    'div',
    { class: 'flame-key muted' },
    'Math, as a share of peak:',
    FLAME_BANDS.map(([, text], band) => key(`band${band}`, text)),
    key('unknown', 'unknown'),
    key('idle', 'mostly idle'),
  );
  const omitted = gpu.omitted_stacks > 0 && ` The ${plural(gpu.omitted_stacks, 'smallest frame')} are left out.`;
  return card(
    { title: 'Call stacks', id: 'stacks', nav: 'Stacks' },
    graph,
    legend,
    note(
      'Width is GPU time and idle time. Your own code is in bold. Pick a frame to zoom in, or "all" to leave.',
      omitted,
    ),
  );
}
