// The page of `gpuwhy diff`, from the document that its --json prints.

/** Unknown if either side is. */
function delta({ before, after }) {
  return known(before) && known(after) ? after - before : null;
}

function formatChange(nanoseconds) {
  return `${nanoseconds > 0 ? '+' : ''}${formatDuration(nanoseconds)}`.replace('-', '−');
}

/** A bar that grows left from the middle for time saved, and right for time lost. */
function changeBar(change, longest) {
  const width = Math.abs(ratio(change, longest) ?? 0) * 50;
  const style = `--colour:var(--${change < 0 ? 'green' : 'red'});left:${change < 0 ? 50 - width : 50}%;width:${width}%`;
  return el('div', { class: 'meter centred' }, el('div', { class: 'paint', style }));
}

function changeColumns(rows, timeOf) {
  const change = (row) => delta(timeOf(row));
  const longest = largest(rows.map((row) => Math.abs(change(row))));
  return [
    numberColumn('Before', (row) => timeOf(row).before, formatDuration),
    numberColumn('After', (row) => timeOf(row).after, formatDuration),
    numberColumn('Change', change, formatChange),
    { title: '', style: 'bar', show: (row) => changeBar(change(row), longest) },
  ];
}

function diffHero(diff, lines) {
  const whole = Math.max(diff.time_ns.before, diff.time_ns.after);
  const run = (side, label) => {
    const ledger = diff.lines.map((line) => diff.ledger_ns[line.name][side] ?? 0);
    const caption = el('p', {}, el('b', {}, label), ' ', el('span', { class: 'muted' }, diff[side].description));
    const total = el('b', {}, formatDuration(diff.time_ns[side]));
    return el('div', { class: 'run' }, caption, total, ledgerStack(lines, ledger, { whole, tall: true }));
  };
  const gate = diff.gate && el('p', { class: diff.gate.passed ? 'good' : 'bad' }, diff.gate.description);
  return [
    el('section', { class: 'hero' }, el('h1', {}, diff.summary), gate),
    el('section', { class: 'card' }, run('before', 'Before'), run('after', 'After'), lineLegend(lines)),
  ];
}

function phaseChangesCard({ phases }) {
  const columns = [
    textColumn('Phase', (phase) => phase.description),
    ...changeColumns(phases, (phase) => phase.time_ns),
  ];
  return card({ title: 'Time per token', id: 'phases', nav: 'Phases' }, new DataTable(columns, phases).node);
}

function planCard({ plan, plan_outcome: outcome }) {
  const range = ({ saving_low: low, saving_high: high }) => `${formatPercent(low)} to ${formatPercent(high)}`;
  const now = ({ saving_after: left }) =>
    known(left) ? `still offered, for ${formatPercent(left)}` : el('b', { class: 'good' }, 'no longer offered');
  const columns = [
    { title: 'Change', style: 'prose', show: (entry) => entry.fix },
    { title: 'Predicted saving', value: (entry) => entry.saving, show: range },
    { title: 'Now', style: 'left', show: now },
  ];
  return card(
    { title: 'The plan of the first run', id: 'plan', nav: 'Plan' },
    new DataTable(columns, plan).node,
    outcome && el('p', {}, outcome.description),
  );
}

function findingChangesCard(findings) {
  const tone = { gone: 'good', smaller: 'good', remains: 'muted', new: 'bad' };
  const text = (
    finding,
  ) => [finding.summary, tone[finding.status] !== 'good' && el('p', { class: 'muted' }, finding.fix)];
  const range = ({ predicted_low_ns: low, predicted_high_ns: high }) =>
    high > 0 ? `${formatDuration(low)} to ${formatDuration(high)}` : UNKNOWN;
  const columns = [
    { title: 'Status', style: 'left', show: ({ status }) => el('b', { class: tone[status] }, status) },
    { title: 'Finding', style: 'prose', show: text },
    { title: 'Predicted saving', value: (finding) => finding.predicted_high_ns || null, show: range },
    numberColumn('Real saving', (finding) => finding.real_saving_ns, formatDuration),
    numberColumn('Still to gain', (finding) => finding.saving_ns.after || null, formatDuration),
  ];
  return card(
    { title: 'Findings', id: 'findings', nav: 'Findings' },
    new DataTable(columns, findings).node,
    findings.some((finding) => known(finding.real_saving_ns)) &&
      note("A real saving is an estimate: the fall of the finding's kernels or idle time, less what replaced them."),
  );
}

function accountCards(diff, lines, per) {
  const timeOf = (line) => diff.ledger_ns[line.name];
  const name = { title: 'Line', style: 'left', show: (line) => [swatch(line), line.label] };
  const ledger = new DataTable([name, ...changeColumns(lines, timeOf)], lines);
  const kinds = Object.entries(diff.categories_ns);
  const byKind = new DataTable([textColumn('Kind', ([kind]) => kind), ...changeColumns(kinds, (row) => row[1])], kinds);
  return [
    card({ title: `Ledger${per}`, id: 'ledger', nav: 'Ledger', span: 6 }, ledger.node),
    card({ title: `Kinds of kernel${per}`, span: 6 }, byKind.node),
  ];
}

function siteChangesCard({ sites }, per) {
  const total = ({ time_ns: time, idle_ns: idle }) => ({
    before: time.before + idle.before,
    after: time.after + idle.after,
  });
  const columns = [
    textColumn('Part', (site) => shorten(site.name ?? site.function ?? 'unknown', 48)),
    textColumn('Line', (site) => shorten(site.place ?? '', 48)),
    ...changeColumns(sites, total),
  ];
  const table = new DataTable(columns, sites, { pageSize: 10, sortable: true });
  return card({ title: `Lines, with their idle time${per}`, id: 'sites', nav: 'Lines' }, table.node);
}

function kernelChangesCard(diff, per) {
  const name = (kernel) => el('span', { title: kernel.name }, kernel.short_name);
  const calls = (kernel) => `${formatCount(kernel.calls.before)} → ${formatCount(kernel.calls.after)}`;
  const columns = [
    { title: 'Kernel', style: 'name', value: (kernel) => kernel.short_name, show: name },
    textColumn('Operator', (kernel) => shorten(kernel.operator, 32)),
    { title: 'Calls', value: (kernel) => delta(kernel.calls), show: calls },
    ...changeColumns(diff.kernels, (kernel) => kernel.time_ns),
  ];
  const table = new DataTable(columns, diff.kernels, { pageSize: 20, sortable: true });
  const text = (kernel) => [kernel.name, kernel.short_name, kernel.operator, kernel.category].join(' ');
  const omitted = `The ${plural(diff.omitted_kernels, 'kernel')} that moved least are left out; --json has them all.`;
  return card(
    { title: `Kernels${per}`, id: 'kernels', nav: 'Kernels', tools: searchBox('Search kernels', table, text) },
    table.node,
    diff.omitted_kernels > 0 && note(omitted),
  );
}

showPage(() => {
  const diff = pageData();
  const lines = displayLines(diff.lines).filter((line) => largest(Object.values(diff.ledger_ns[line.name])) > 0);
  const per = diff.basis === 'step' ? ', per step' : '';
  return [
    diffHero(diff, lines),
    diff.phases.length > 0 && phaseChangesCard(diff),
    diff.plan.length > 0 && planCard(diff),
    diff.findings.length > 0 && findingChangesCard(diff.findings),
    warningsCard(diff.warnings),
    accountCards(diff, lines, per),
    diff.sites.length > 0 && siteChangesCard(diff, per),
    diff.kernels.length > 0 && kernelChangesCard(diff, per),
  ];
});
